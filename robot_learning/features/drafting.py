"""Learning stages whose next output is worked out by a job."""

from typing import Any

import numpy as np

from robot_learning.features.base import LearningStage
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import Record, clone, fields, migration

SAMPLE_ROWS = 2048
# New values for the attributes that make a stage's output, by name.
Fit = dict[str, Any]


def _stage_types() -> dict[str, Any]:
    # The registry imports this module.
    from robot_learning.features import STAGES

    return {name: kind for name, kind in STAGES.items() if kind.built_in}


class Draft(Job[Fit]):
    """Fits a copy of a stage, which stays as it was while the stage goes on gathering."""

    saved = fields('seed', stage=_stage_types)

    def __init__(self, stage: 'DraftingStage', seed: int) -> None:
        self.stage, self.seed = clone(stage), seed
        super().__init__()

    def work(self) -> Sliced[Fit]:
        return self.stage.fit(np.random.default_rng(self.seed))


class DraftingStage(LearningStage):
    """A subclass writes `fit` and `transform`."""

    saved = fields('fitted_settings', draft=Draft, sample=RowStore)

    def setup(self) -> None:
        self.fitted_settings: dict[str, Any] = {}
        super().setup()

    @property
    def needs_sample(self) -> bool:
        """Whether `fit` reads `sampled_rows`."""
        return True

    @property
    def sampled_rows(self) -> np.ndarray:
        return self.sample.rows[: self.sample.size]

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        """Work out the next output from what has been gathered, changing nothing."""
        raise NotImplementedError

    def name_outputs(self, stem: str, count: int) -> None:
        self.outputs = [f'{stem}[{index}]' for index in range(count)]

    def start(self) -> None:
        self.draft: Draft | None = None
        self.sample = RowStore(len(self.inputs), SAMPLE_ROWS, self._new_seed())

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        if self.needs_sample:
            self.sample.add_changes(rows, weights, retention)

    def _new_seed(self) -> int:
        return int(self.random.integers(2**63))

    def shaping_settings(self) -> list[str]:
        """Return the live settings of which a change calls for a new output."""
        return [name for name, each in self.declared().items() if each.live and name != 'half_life']

    def refine(self) -> bool:
        if self.draft is None:
            self.draft = Draft(self, self._new_seed())
            self.fitted_settings = {name: getattr(self, name) for name in self.shaping_settings()}
        if (fit := self.draft.advance()) is None:
            return False
        vars(self).update(fit, draft=None)
        return True

    def stale(self) -> bool:
        # Comparing values means that setting one to what it already was costs no refit.
        retuned = any(getattr(self, name) != then for name, then in self.fitted_settings.items())
        return retuned or super().stale()

    def unit_gains(self) -> np.ndarray:
        """Return what gives each input a deviation of 1, or 0 for one that has never moved."""
        deviation = self.seen.deviation
        return np.divide(1.0, deviation, out=np.zeros_like(deviation), where=deviation > 0)


@migration(DraftingStage, to=1)
def _from_format_2(state: Record) -> None:
    store, old = RowStore(len(state['inputs']), SAMPLE_ROWS), state.get('sample')
    if old and len(old['rows']):
        # The lowest priority that stayed is about the log of the weight that a row stands for.
        weight = np.exp(max(old['priorities'].min(), 0.0))
        store.add_changes(old['rows'], np.full(len(old['rows']), weight), 1.0)
    state.update(sample=store, draft=None)

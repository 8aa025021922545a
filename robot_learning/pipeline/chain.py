"""The stages of a pipeline, wired together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from zlib import crc32

import numpy as np

from robot_learning import limits
from robot_learning.answers.sample import Views
from robot_learning.config import Config, Entry
from robot_learning.errors import RobotLearningError
from robot_learning.features import STAGES
from robot_learning.features.base import LearningStage, Pushed, Stage, TemporalStage
from robot_learning.features.episode import Episode
from robot_learning.features.scale import Scale
from robot_learning.features.window import Window
from robot_learning.saving.state import Saved, fields

# A learning stage ahead of a window is fitted once, to this many rows.
EARLY_FIT_ROWS = 200


@contextmanager
def named_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except RobotLearningError as error:
        raise RobotLearningError(f'{name}: {error}') from error


def build(entry: Entry, inputs: Sequence[str], seed: int) -> Any:
    """Make an entry's stage or model. Its seed depends on no other entry."""
    with named_in_errors(entry.name):
        return entry.kind(
            inputs, seed=seed + crc32(entry.name.encode()), **entry.settings_of(entry.kind)
        )


def names_after(stage: Stage) -> list[str]:
    return stage.outputs + stage.passed_names


def _transform_of(stage: Any) -> Callable[[np.ndarray], np.ndarray] | None:
    if not stage.ready:
        return None
    return stage.apply if stage.passed_names else stage.transform


def _fit_early(stage: LearningStage, x: np.ndarray) -> None:
    if np.isfinite(x).all():
        stage.observe(stage.pick(x)[None])
        if stage.rows >= max(stage.warmup, EARLY_FIT_ROWS) and stage.seen.deviation.any():
            stage.settle()


class Chain(Saved):
    """A front, which turns rows into samples, and a back, which can be applied to a sample again.

    The front ends at the first learning stage after the last temporal one. The sample memory
    holds its output, so the back can change and be refitted. The back is a tree: a model that
    needs unit inputs gets a scaler of its own. Its `views` are the parts of the front's output,
    then one for each back stage.
    """

    saved = fields(
        'roots',
        'root_names',
        'end',
        'sources',
        'taps',
        'generation',
        front={**STAGES, 'episode': Episode},
        back=STAGES,
    )

    def __init__(self, config: Config, columns: Sequence[str]) -> None:
        stages, names = [], [list(columns)]
        for entry in config.features:
            stages.append(build(entry, names[-1], config.options.seed))
            names.append(names_after(stages[-1]))
            what, remedy = f'Columns after {entry.name}', 'Limit its `columns`.'
            limits.require_within(len(names[-1]), limits.COLUMNS, what, remedy)
        split = max(
            (n + 1 for n, s in enumerate(stages) if isinstance(s, TemporalStage)), default=0
        )
        while split < len(stages) and not isinstance(stages[split], LearningStage):
            split += 1
        self.front: list[Stage] = stages[:split]
        self.back: list[Stage] = stages[split:]
        # Depth 0 is the raw row, and depth n the output of stage n.
        depths = {m.name: ['raw', *config.options.features].index(m.source) for m in config.models}
        self.roots = sorted({split, *(depth for depth in depths.values() if depth < split)})
        self.root_names = [names[depth] for depth in self.roots]
        self.end = len(self.roots) + len(self.back) - 1
        self.sources = list(range(len(self.roots) - 1, self.end))
        self.taps = {}
        for model in config.models:
            depth = depths[model.name]
            view = self.roots.index(depth) if depth < split else len(self.roots) - 1 + depth - split
            if model.kind.needs == 'fixed' and model.settings['input'] and depth > split:
                fixed = ['raw', *config.options.features][split]
                raise RobotLearningError(
                    f'{model.name}.input: it cannot read {model.source!r}, whose output changes '
                    f'as it learns. Leave `input` out, or set it to {fixed!r}.'
                )
            self.taps[model.name] = self._scaled_for(model.kind.needs, view)
        # Counts the changes to the back, so that a waiting sample knows its views are old.
        self.generation = 0
        self.reset_caches()

    def _scaled_for(self, needs: str, view: int) -> int:
        stage = self.stage_at(view)
        if needs == 'any':
            return view
        if needs == 'fixed':
            return min(view, len(self.roots) - 1)
        comparable = needs == 'comparable' and isinstance(stage, LearningStage)
        if stage is not None and not stage.passed_names and (stage.standardises or comparable):
            return view
        own_scalers = range(self.end + 1, len(self.roots) + len(self.back))
        for scaler in own_scalers:
            if self.source_of(scaler) == view:
                return scaler
        self.back.append(Scale(self.names_at(view)))
        self.sources.append(view)
        return own_scalers.stop

    def reset_caches(self) -> None:
        ends = np.cumsum([len(names) for names in self.root_names]).tolist()
        self._parts = [slice(start, end) for start, end in zip([0, *ends], ends)]
        # How each view of the back is made, and from which: None while its stage warms up.
        self._recipes = list(zip(map(_transform_of, self.back), self.sources))
        windows = [stage for stage in self.front if isinstance(stage, Window)]
        self._window = windows[-1] if windows else None
        self._first_window = windows[0] if windows and windows[0] is self.front[0] else None
        if self._first_window and self._first_window.passed_names:
            self._first_window = None

    @property
    def names(self) -> list[str]:
        """The columns of the front's output."""
        return [name for names in self.root_names for name in names]

    @property
    def stages(self) -> list[Stage]:
        """The stages of `features`, in order."""
        return self.front + self.back[: self.end + 1 - len(self.roots)]

    @property
    def back_views(self) -> range:
        return range(len(self.roots), len(self.roots) + len(self.back))

    @property
    def temporal(self) -> list[TemporalStage]:
        """The stages that look back, and so need unbroken stretches of rows."""
        return [stage for stage in self.front if isinstance(stage, TemporalStage)]

    @property
    def ready(self) -> bool:
        return all(stage.ready for stage in (*self.front, *self.back))

    @property
    def whole_scale(self) -> tuple[int, Scale] | None:
        """A scaler that reads all of the front's output, with its view."""
        for view, stage, source in zip(self.back_views, self.back, self.sources):
            whole = len(self.roots) == 1 and source == 0 and not stage.passed_names
            if whole and type(stage) is Scale and stage.ready:
                return view, stage
        return None

    def stage_at(self, view: int) -> Stage | None:
        return self.back[view - len(self.roots)] if view >= len(self.roots) else None

    def source_of(self, view: int) -> int:
        return self.sources[view - len(self.roots)]

    def names_at(self, view: int) -> list[str]:
        stage = self.stage_at(view)
        return self.root_names[view] if stage is None else names_after(stage)

    def clear(self) -> None:
        """Forget the recent rows."""
        for stage in self.temporal:
            stage.clear_stream()

    def start_of(self, time: float) -> float:
        """Return the time of the oldest row that the label of the latest sample must cover."""
        return time if self._window is None else self._window.oldest

    def repairs(self, row: np.ndarray) -> bool:
        """Whether the fixed stages at the head of the chain leave no value missing."""
        for stage in self.front[: self.roots[0]]:
            if isinstance(stage, (TemporalStage, LearningStage)):
                break
            row = stage.apply(row)
        return not np.isnan(row).any()

    def push(self, time: float, row: Any, learning: bool) -> np.ndarray | None:
        """Run a row of numbers through the front; return its output if one is due."""
        if self._first_window is not None:
            # Most rows end here, without ever becoming an array of their own.
            x = self._first_window.push(time, row)
            if x is None:
                return None
            if learning:
                self._first_window.taught()
            outputs = [row, x]
        else:
            x = np.asarray(row, dtype=float)
            if not self.front:
                return x
            outputs = [x]
        for stage in self.front[len(outputs) - 1 :]:
            if isinstance(stage, TemporalStage):
                result = stage.push(time, stage.pick(x))
                if result is None:
                    return None
                if learning:
                    stage.taught()
                x = stage.rejoin(result, x)
            elif isinstance(stage, LearningStage) and not stage.ready:
                if learning:
                    _fit_early(stage, x)
                return None
            else:
                x = stage.apply(x)
            outputs.append(x)
        if len(self.roots) > 1:
            x = np.concatenate([outputs[depth] for depth in self.roots])
        # A user's stage may give any kind of array, or the same one each time.
        return np.array(x, dtype=float)

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        """Do exactly as `push` and `start_of` for each row."""
        positions, starts = np.arange(len(rows)), times
        outputs = {0: rows} if 0 in self.roots else {}
        for depth, stage in enumerate(self.front, 1):
            kept: Any = slice(None)
            if isinstance(stage, TemporalStage):
                kept, results, oldest = stage.push_many(times, stage.pick(rows), learning)
                rows = stage.rejoin(results, rows[kept])
                starts = oldest if stage is self._window else starts[kept]
            else:
                used = 0
                while isinstance(stage, LearningStage) and not stage.ready and used < len(rows):
                    if learning:
                        _fit_early(stage, rows[used])
                    used += 1
                kept = slice(used, None)
                rows, starts = stage.apply_many(rows[kept]), starts[kept]
            positions, times = positions[kept], times[kept]
            if not len(rows):
                return Pushed(positions, rows, starts)
            outputs = {earlier: each[kept] for earlier, each in outputs.items()}
            if depth in self.roots:
                outputs[depth] = rows
        return Pushed(positions, np.hstack(list(outputs.values())), starts)

    def observe(self, rows: np.ndarray) -> None:
        """Show the back a block of the front's outputs that is being learned."""
        views = self.views(rows)
        for stage, source in zip(self.back, self.sources):
            if isinstance(stage, LearningStage) and (given := views[source]) is not None:
                stage.observe(stage.pick(given))

    def views(self, x: np.ndarray, replacements: dict[int, LearningStage] | None = None) -> Views:
        """Apply the back to the front's output, for one sample or many."""
        views: list[Any] = [x] if len(self._parts) == 1 else self._parts_of(x)
        recipes = self._recipes
        if replacements:
            stages = map(replacements.get, self.back_views, self.back)
            recipes = list(zip(map(_transform_of, stages), self.sources))
        for transform, source in recipes:
            given = views[source]
            views.append(None if given is None or transform is None else transform(given))
        return views

    def views_by_row(self, rows: np.ndarray) -> Views:
        """The same for a block, with each row rounded exactly as it would be alone."""
        views = self._parts_of(rows)
        for stage, source in zip(self.back, self.sources):
            given = views[source]
            views.append(stage.apply_many(given) if given is not None and stage.ready else None)
        return views

    def _parts_of(self, x: np.ndarray) -> list[Any]:
        return [x[..., part] for part in self._parts]

    def replace(self, stages: dict[int, LearningStage]) -> None:
        """Put other stages at some views of the back."""
        for view, stage in stages.items():
            self.back[view - len(self.roots)] = stage
        self.generation += 1
        self.reset_caches()

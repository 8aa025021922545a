"""Learning stages whose next output takes several calls to work out."""

from typing import Any, Generic, TypeVar

import numpy as np

from robot_learning.features.base import LearningStage

Draft = TypeVar('Draft')


class DraftingStage(Generic[Draft], LearningStage):
    """A stage that prepares its next output in a draft, from a snapshot of what it has gathered.

    The draft is saved state, so a save in the middle of a settle loses nothing.
    A subclass writes `start`, `gather`, `begin`, `advance` and `transform`.
    """

    saved: tuple[str, ...] = ('fitted_settings', 'draft')

    def setup(self) -> None:
        self.fitted_settings: dict[str, Any] = {}
        super().setup()

    def begin(self) -> Draft:
        """Return a new draft."""
        raise NotImplementedError

    def advance(self, draft: Draft) -> bool:
        """Do a slice of the work. After the last, put the output in place and return True."""
        raise NotImplementedError

    def name_outputs(self, stem: str, count: int) -> None:
        self.outputs = [f'{stem}[{index}]' for index in range(count)]

    def restart(self) -> None:
        self.draft: Draft | None = None
        super().restart()

    def refine(self) -> bool:
        if self.draft is None:
            self.draft = self.begin()
            self.fitted_settings = {
                name: getattr(self, name)
                for name, setting in self.declared().items()
                if setting.live and name != 'half_life'
            }
            return False
        if not self.advance(self.draft):
            return False
        self.draft = None
        return True

    def stale(self) -> bool:
        # Comparing values means that setting one to what it already was costs no refit.
        retuned = any(getattr(self, name) != then for name, then in self.fitted_settings.items())
        return retuned or super().stale()

    def unit_gains(self) -> np.ndarray:
        """Return what gives each input a deviation of 1, or 0 for one that has never moved."""
        deviation = self.seen.deviation
        return np.divide(1.0, deviation, out=np.zeros_like(deviation), where=deviation > 0)

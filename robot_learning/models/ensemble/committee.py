"""Experts that are fitted to one snapshot of the memory, one after another, and then pooled."""

from typing import Any

import numpy as np

from robot_learning.models.ensemble.boosting import Boosting
from robot_learning.models.ensemble.ensemble import Ensemble
from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.forest import Forest
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.nearby import Nearby
from robot_learning.models.ensemble.quadratic import Quadratic
from robot_learning.models.ensemble.solved import Ridge, SparseProcess
from robot_learning.models.ensemble.standard import Standard
from robot_learning.saving.state import Saved

EXPERTS = {kind.name: kind for kind in (Boosting, Forest, Ridge, SparseProcess, Quadratic, Nearby)}


class Committee(Saved):
    """Call `step` until `ready`. The lesson is dropped then, and the held-out scores remain.

    `waiting` names the experts. Trees go first, as they find which columns matter to the others.
    A list of columns in place of a name stands for a `Nearby` that reads only those.
    """

    saved: tuple[str, ...] = (
        'standard',
        'lesson',
        'waiting',
        'experts',
        'shares',
        'checks',
        'scores',
    )

    def __init__(self, standard: Standard, lesson: Lesson, waiting: list[Any]) -> None:
        self.standard, self.waiting = standard, waiting
        self.lesson: Lesson | None = lesson
        self.experts: list[Expert] = []
        # Each expert's part in the answers, the number of checked rows, and the scores on those.
        self.shares = np.zeros(0)
        self.checks = 0
        self.scores = np.zeros(0)

    @property
    def ready(self) -> bool:
        return self.lesson is None

    def step(self, random: np.random.Generator) -> float:
        """Do a little work; return about how many milliseconds it takes."""
        lesson = self.lesson
        assert lesson is not None
        if self.experts and not self.experts[-1].done:
            cost = self.experts[-1].step(lesson, random)
            if self.experts[-1].done and isinstance(self.experts[-1], Ensemble):
                self._weigh_columns(lesson)
            return cost
        if self.waiting:
            name = self.waiting.pop(0)
            begun = Nearby(lesson, name) if isinstance(name, list) else EXPERTS[name](lesson)
            self.experts.append(begun)
            return 0.1
        cost = 0.2 + len(self.experts) * self.experts[0].held_out.size * 6e-5
        if self.pool_experts(lesson):
            self.lesson = None
            for expert in self.experts:
                expert.held_out = np.zeros(0)
        return cost

    def pool_experts(self, lesson: Lesson) -> bool:
        """Improve the experts' weights; return True when they are final."""
        raise NotImplementedError

    def _weigh_columns(self, lesson: Lesson) -> None:
        gains = [e.gains.sum(axis=0) + 1e-12 for e in self.experts if isinstance(e, Ensemble)]
        relevance = np.sqrt(sum(gain / gain.sum() for gain in gains))
        # With few rows for each column the gains are chance, and would flatter the checks.
        rows, width = lesson.rows.shape
        belief = 0.85 * rows / (rows + 3 * width)
        relevance = np.square(1 - belief + belief * relevance / relevance.mean())
        lesson.relevance = relevance / relevance.mean()

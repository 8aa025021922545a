"""Small fleets on a simulated network."""

from itertools import count

import numpy as np
from learning_support import pipeline_of

from benchmarks.fleet_network import Network
from robot_learning.fleet.member import Member
from robot_learning.fleet.rewinding import Rewind
from robot_learning.saving.state import clone

CENTRES = {'tile': (0, 0), 'sand': (8, 0), 'ice': (0, 8), 'snow': (8, 8)}


class Fleet(Network):
    def __init__(self, robots, seed=0, *, models=('bayes',), settings=None, **faults):
        super().__init__(seed, **faults)
        self.models, self.settings = models, {'targets': [], **(settings or {})}
        self.random, self._runs = np.random.default_rng(seed), count(1 + 1000 * seed)
        for robot in robots:
            self.start(robot)

    def __getitem__(self, robot):
        return self.members[robot].pipeline

    def blank(self, **changes):
        return pipeline_of(self.models, **{**self.settings, **changes})

    def start(self, robot, pipeline=None):
        """Start a robot, or start it again, from a model file or from nothing."""
        pipeline = self.blank() if pipeline is None else clone(pipeline)
        return self.add(Member(robot, next(self._runs), pipeline))

    def go_back(self, robot, earlier, **how):
        """Undo teaching or, with `classes=None`, restore a backup."""
        member = self.members[robot]
        later = member.pipeline.ledger
        member.attach(clone(earlier))
        member.rewind(later, Rewind(**{'classes': [], **how}))

    def rows(self, surface, samples):
        return self.random.normal(CENTRES[surface], size=(samples, 2))

    def teach(self, robot, surface, samples=40, label=None):
        pipeline = self[robot] if isinstance(robot, str) else robot
        pipeline.step_many(self.rows(surface, samples), labels=[label or surface] * samples)

    def counts(self):
        return {robot: self[robot].class_counts() for robot in self.members}

    def all_reach(self, counts, patience=10):
        """Check that every robot comes to these counts in time, and then stays there."""
        expected = dict.fromkeys(self.members, counts)
        try:
            self.run_until(lambda: self.counts() == expected, patience)
            self.run(3)
        finally:
            assert self.counts() == expected

    def answer(self, robot, surface, model='bayes'):
        return self[robot].predict(CENTRES[surface])[model].label

"""Background jobs and their budget."""

import copy

import numpy as np
import pytest

from robot_learning.numerics.jobs import CORE_SHARE, Budget, Job, finish
from robot_learning.saving.state import clone


class Walk(Job):
    def __init__(self, steps):
        self.steps = steps
        super().__init__()

    def work(self):
        random, place = np.random.default_rng(0), 0.0
        for _ in range(self.steps):
            place += random.normal()
            yield 2.0
        return place


@pytest.mark.parametrize('duplicate', [clone, copy.deepcopy])
def test_a_copy_made_at_every_slice_ends_alike_and_at_the_same_slice(duplicate):
    job = Walk(5)
    for _ in range(5):
        assert job.advance() is None
        job = duplicate(job)
    assert job.advance() == Walk(5).finish() == finish(Walk(5).work())


def test_a_job_keeps_to_its_share_of_a_core_and_the_next_waits_for_its_debt():
    budget, job, samples = Budget(), Walk(1000), 0
    while job.result is None:
        budget.tick(0.05)
        budget.run(job)
        samples += 1
    assert 2.0 * 1000 / (50 * samples) == pytest.approx(CORE_SHARE, rel=0.01)
    assert not budget.may_begin
    for _ in range(1000):
        budget.tick(0.05)
    assert budget.may_begin

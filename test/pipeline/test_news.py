"""A robot that stands still teaches nothing, and all else is learned as ever."""

import numpy as np
import pytest
from learning_support import blobs, names, pipeline_of, state, teach

from robot_learning import Pipeline
from robot_learning.pipeline.taught import Taught
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow

RLS = {'type': 'linear', 'solver': 'rls'}


def torque(rows):
    return 5 * np.sin(rows[:, :1]) + rows[:, 1:2] * np.cos(rows[:, 2:3])


def motion(count, start=0):
    angles = np.outer(np.arange(start, start + count), [0.031, 0.047, 0.071])
    return np.hstack((np.sin(angles), np.cos(angles)))


def parked(count, pose=40, noise=0.002, seed=0):
    return motion(1, pose) + noise * np.random.default_rng(seed).normal(size=(count, 6))


class Arm:
    """Feeds rows with their torques, and keeps the time."""

    def __init__(self, model=RLS, **settings):
        config = {'inputs': names(6), 'targets': ['y'], 'models': ['arm'], 'arm': model}
        self.pipeline, self.time = Pipeline({**config, **settings}), 0.0
        self.random = np.random.default_rng(1)

    def feed(self, rows, load=0.0, period=0.03):
        """Return how many samples more have been learned."""
        before, times = self.pipeline.samples_learned, self.time + period * np.arange(len(rows))
        targets = torque(rows) + load + 0.02 * self.random.normal(size=(len(rows), 1))
        self.pipeline.step_many(rows, targets=targets, times=times)
        self.time = times[-1] + period
        return self.pipeline.samples_learned - before

    def answers(self, rows):
        return [each['arm'] for each in clone(self.pipeline).predict_many(rows)[len(rows) // 2 :]]

    def error(self, rows=None, load=0.0):
        rows = motion(400, 5000) if rows is None else rows
        values = [each.values for each in self.answers(rows)]
        return np.sqrt(np.mean((values - torque(rows[len(rows) // 2 :]) - load) ** 2))


@pytest.mark.parametrize(('period', 'noise'), [(0.03, 0.002), (0.001, 0.002), (0.03, 0.02), (1, 0)])
def test_standing_still_changes_neither_answers_nor_deviations(period, noise):
    arm = Arm()
    arm.feed(motion(1000), period=period)
    error, deviation = arm.error(), arm.answers(motion(2, 77))[0].deviations[0]
    learned = arm.feed(parked(4000, noise=noise), period=period)
    assert learned < 50
    assert arm.error() == pytest.approx(error, rel=0.05)
    assert arm.answers(motion(2, 77))[0].deviations[0] == pytest.approx(deviation, rel=0.1)
    tally = arm.pipeline.stream.tally
    assert (tally.learned, tally.not_learned) == (1000 + learned, {'idle': 4000 - learned})
    assert not arm.pipeline.data_troubles()
    assert arm.feed(motion(300, 41), period=period) >= 295


def test_an_input_that_is_only_slow_noise_does_not_hide_a_rest():
    arm, rows = Arm(), np.vstack((motion(1000), parked(3000)))
    noise = np.random.default_rng(2).normal(size=4009)
    rows[:, 5] = np.convolve(noise, np.ones(10), 'valid')
    assert arm.feed(rows) < 1150


def test_the_pauses_of_a_program_are_part_of_its_work():
    arm, cycles = Arm(), [(motion(40, 40 * n), parked(60, seed=n)) for n in range(20)]
    arm.pipeline.want_answers(False)
    assert arm.feed(np.vstack([*map(np.vstack, cycles), motion(100)])) == 2100


def test_a_still_camera_teaches_all_of_each_class():
    random, pipeline = np.random.default_rng(0), pipeline_of(['bayes'], 576, targets=[])
    pipeline.want_answers(False)
    for number, label in enumerate(['mug', 'bowl', 'mug']):
        rows = random.normal(size=576) + 0.02 * random.normal(size=(75, 576))
        pipeline.step_many(rows, labels=[label] * 75, times=60 * number + np.arange(75) / 15)
    pipeline.flush()
    assert pipeline.class_counts() == {'mug': 150, 'bowl': 75}


def test_one_joint_that_moves_slowly_is_news():
    arm, rows = Arm(), parked(1000, noise=1e-4)
    rows[:, 0] = np.linspace(-1, 1, 1000)
    arm.feed(motion(1000))
    assert arm.feed(rows) == 1000


@pytest.mark.parametrize('noise', [0.0, 0.002, 0.03])
def test_a_rest_before_the_first_move_is_taken_back(noise):
    arm, fresh = Arm(), Arm()
    arm.feed(parked(1200, pose=0, noise=noise))
    for each in (arm, fresh):
        each.feed(motion(1000))
    assert 900 < arm.pipeline.samples_learned == arm.pipeline.stream.tally.learned < 1050
    assert arm.error() == pytest.approx(fresh.error(), rel=0.1)


def test_after_a_first_rest_a_peer_is_judged_by_the_motion():
    arm, rows = Arm(), motion(100, 300)
    arm.feed(np.vstack((parked(1500, pose=0), motion(500))))
    arm.pipeline.memory.keep_origins()
    learned, origins = arm.pipeline.samples_learned, [(7, n, True) for n in range(100)]
    arm.pipeline.intake.receive('other', Taught.of(rows, [()] * 100, 1000 * torque(rows), origins))
    assert arm.pipeline.samples_learned == learned


@pytest.mark.parametrize(('moving', 'kept'), [(60, 660), (150, 750), (500, 500)])
def test_a_first_stop_is_its_class_if_the_label_only_ends_late(moving, kept):
    rows = np.random.default_rng(0).normal(size=(600 + moving + 400, 4))
    rows[:600] *= 0.01
    labels, pipeline = ['first'] * (600 + moving) + ['next'] * 400, pipeline_of(['bayes'], 4)
    pipeline.step_many(rows, labels=labels, times=0.05 * np.arange(len(rows)))
    assert pipeline.class_counts() == {'first': pytest.approx(kept, abs=15), 'next': 400}
    assert pipeline.stream.tally.learned == pipeline.samples_learned
    assert not pipeline.held_back()


def test_a_few_labels_during_the_first_stop_outlast_the_first_move():
    rows, pipeline = np.random.default_rng(0).normal(size=(900, 4)), pipeline_of(['bayes'], 4)
    rows[:600] *= 0.02
    pipeline.step_many(rows, labels=[None] * 401 + ['still'] * 4 + [None] * 495)
    assert pipeline.class_counts() == {'still': 4}


def test_a_table_that_is_sorted_by_subject_is_all_learned():
    random, pipeline = np.random.default_rng(0), pipeline_of(['bayes'], 7, targets=[])
    for subject in random.normal(size=(6, 6)):
        for level, label in enumerate('ab'):
            rows = np.c_[np.tile(subject, (200, 1)), random.normal(2 * level, size=200)]
            pipeline.step_many(rows, labels=[label] * 200)
    assert pipeline.stream.tally.not_learned['idle'] == 0


def test_a_small_motion_before_a_large_one_is_kept():
    assert Arm().feed(np.vstack((0.02 * motion(500), motion(500)))) == 1000


@pytest.mark.parametrize('model', [RLS, {**RLS, 'half_life': 10.0}, {'type': 'mlp'}])
def test_a_payload_is_followed_while_standing_still(model):
    arm = Arm(model)
    arm.feed(np.vstack((motion(400), parked(200))))
    arm.feed(parked(2500), load=3.0)
    assert arm.error(parked(20), load=3.0) < 0.4
    assert arm.feed(parked(500), load=3.0) < 5


def test_a_model_that_forgets_follows_a_payload_that_came_with_the_stop():
    arm = Arm({**RLS, 'half_life': 10.0})
    arm.feed(motion(400))
    arm.feed(parked(1000), load=4.0)
    assert arm.error(parked(20), load=4.0) < 1.0


def test_a_label_left_on_while_parked_adds_little_even_behind_a_window():
    random, window = np.random.default_rng(0), {'seconds': 8.0, 'statistics': ['log_deviation']}
    pipeline = pipeline_of(['bayes'], 4, targets=[], features=['window'], window=window)
    for label, shake in [('tile', 1.0), ('gravel', 2.0), ('gravel', 0.02)]:
        taught = pipeline.class_counts()
        pipeline.step_many(shake * random.normal(size=(1500, 4)), labels=[label] * 1500)
    assert pipeline.class_counts()['gravel'] < 1.05 * taught['gravel']
    # Nor do the windows that reach back into the stop.
    before = pipeline.samples_learned
    pipeline.step_many(2 * random.normal(size=(100, 4)), labels=['gravel'] * 100)
    assert 88 <= pipeline.samples_learned - before <= 95


def test_brief_moves_between_long_stops_are_learned_through_a_longer_window():
    random, window = np.random.default_rng(0), {'seconds': 20.0, 'statistics': ['log_deviation']}
    pipeline = pipeline_of(['bayes'], 4, targets=[], features=['window'], window=window)
    moves = [(1.0, 600), (0.01, 900), *[(1.0, 15), (0.01, 600)] * 3]
    for number, (shake, count) in enumerate(moves):
        if number == 2:
            before = pipeline.samples_learned
        pipeline.step_many(shake * random.normal(size=(count, 4)), labels=['work'] * count)
    assert pipeline.samples_learned - before == pytest.approx(45, abs=5)


def test_steady_teaching_is_all_learned_however_quiet_its_class():
    random, pipeline = np.random.default_rng(0), pipeline_of(['bayes'], 4, targets=[])
    for label, shake in [('rough', 1.0), ('smooth', 0.01), ('rough', 1.0)]:
        pipeline.step_many(shake * random.normal(size=(900, 4)), labels=[label] * 900)
    assert pipeline.class_counts() == {'rough': 1800, 'smooth': 900}


def test_a_slow_steady_drive_is_learned_and_a_stop_is_not():
    random, pipeline = np.random.default_rng(0), pipeline_of(['bayes'], 6, targets=[])

    def drive(speed, count):
        before, shake = pipeline.samples_learned, np.r_[0.002, 0.002, [0.02 + 0.5 * speed] * 4]
        rows = [speed, speed, 0, 0, 0, 0] + shake * random.normal(size=(count, 6))
        pipeline.step_many(rows, labels=['ice'] * count)
        return pipeline.samples_learned - before

    assert [drive(speed, 400) for speed in (1.0, 0.5, 0.1)] == [400, 400, 400]
    assert drive(0.0, 400) < 60


@pytest.mark.parametrize('width', [1, 2, 10])
def test_rows_in_no_order_are_all_learned(width):
    pipeline = pipeline_of(['linear'], width, label='')
    rows = blobs(4000, width)[0]
    pipeline.step_many(rows, targets=rows[:, :1])
    assert pipeline.samples_learned == 4000


@pytest.mark.parametrize('period', [0.01, 0.1])
@pytest.mark.parametrize('features', [[], ['derivative']])
@pytest.mark.long
def test_blocks_and_files_change_nothing(period, features, tmp_path):
    parts = parked(300, 0), motion(700), parked(300), motion(99, 40), parked(400, seed=1)
    rows = np.vstack(parts)
    targets, times = torque(rows) + (np.arange(len(rows)) > 1600)[:, None], period * np.arange(1799)
    targets[5::7] = np.nan
    single, many = (pipeline_of(['linear'], 6, label='', features=features) for _ in range(2))
    for row, target, time in zip(rows, targets, times):
        single.step(row, targets=target, time=time)
    for part in np.split(np.arange(len(rows)), [3, 450, 1004, 1100, 1290, 1650]):
        many.step_many(rows[part], targets=targets[part], times=times[part])
    assert many.stream.tally.not_learned['idle'] > 500
    assert many.stream.tally.summary() == single.stream.tally.summary()
    assert state(many) == state(single)
    many.save(tmp_path / 'model.npz')
    loaded = Pipeline.load(tmp_path / 'model.npz')
    single.clear_stream()
    again = [teach(each, rows[1250:], targets=targets[1250:]) for each in (single, loaded)]
    assert again[0] == again[1]
    assert loaded.samples_learned == single.samples_learned


def test_what_peers_have_taught_tells_a_rest_and_that_is_not_shared():
    arm, sent = Arm(), []
    arm.pipeline.intake.receive('other', Taught.of(motion(600), [()] * 600, torque(motion(600))))
    arm.pipeline.intake.trace_origins(lambda *sample: sent.append(sample) or (0, 0, False))
    assert arm.feed(parked(1000)) == len(sent) < 50

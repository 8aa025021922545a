import numpy as np
import pytest
from learning_support import CLASSIFIERS, accuracy, blobs, pipeline_of, teach, values
from sklearn.metrics import roc_auc_score

from benchmarks.simulated import COLUMNS, drive, pipeline_for
from robot_learning import Pipeline, RobotLearningError
from robot_learning.decisions.ranking import Ranking, quantile
from robot_learning.scores.alarms import AlarmScores
from robot_learning.simulation.robot import SimulatedRobot

pytestmark = pytest.mark.slow


def coupled(count, seed=0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 1)) + 0.1 * random.normal(size=(count, 3))
    return rows, rows[:, 0] + 0.1 * random.normal(size=count)


@pytest.mark.parametrize('name', ['gmm', 'ppca'])
def test_novelty_is_the_share_of_more_typical_samples(name):
    rows, pipeline = coupled(2000)[0], pipeline_of([name], 3)
    teach(pipeline, rows[:1500])
    novelties = [pipeline.predict(row)[name].novelty for row in rows[1500:]]
    assert np.quantile(novelties, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.07)
    assert pipeline.predict([1, -1, 1])[name].novelty == 1


@pytest.mark.parametrize('name', ['gmm', 'ppca', 'linear'])
def test_an_alarm_holds_names_its_cause_pauses_learning_and_can_be_accepted(name):
    pipeline = pipeline_of({name: {'alarm': True, 'alarm_hold': 3, 'alarm_after': 400}}, 3)

    def alarms(rows, targets):
        return [bool(a[name] and a[name].alarm) for a in teach(pipeline, rows, targets=targets)]

    assert not any(alarms(*coupled(800)))
    rows, targets = coupled(800, seed=1)
    broken = rows + [0, 3, 0] * np.array(name != 'linear'), targets + 3 * (name == 'linear')
    # A brief spike is learned, so it points the other way than the fault that is to come.
    spike = 2 * rows[:2] - broken[0][:2], 2 * targets - broken[1]
    assert not any(alarms(*spike) + alarms(rows[:20], targets))
    learned = pipeline.samples_learned
    assert learned == 822

    assert alarms(broken[0][:200], broken[1]) == [False] * 3 + [True] * 197
    assert next(iter(pipeline.heads[0].alarm.causes)) == ('y' if name == 'linear' else 'x1')
    assert pipeline.samples_learned == learned
    assert alarms(rows[:10], targets) == [True] * 3 + [False] * 7

    assert alarms(broken[0][:10], broken[1])[-1]
    pipeline.accept()
    assert not any(alarms(*broken))
    assert alarms(broken[0][:10] - np.array([0, 0, 9]), broken[1] - 9)[-1]


def test_the_threshold_is_live():
    pipeline = pipeline_of({'gmm': {'alarm': True, 'alarm_hold': 0, 'alarm_after': 400}}, 3)
    rows = coupled(800)[0]
    assert sum(bool(a['gmm'] and a['gmm'].alarm) for a in teach(pipeline, rows[:600])) <= 1
    pipeline.set({'gmm.alarm_quantile': 0.5})
    assert 60 < sum(pipeline.predict(row)['gmm'].alarm for row in rows[600:]) < 140


def test_the_onset_of_a_fault_does_not_lift_the_threshold():
    novelty = Ranking()
    for surprise in np.random.default_rng(0).exponential(size=900):
        novelty.add(surprise, 0.1, 0)
    threshold = quantile(novelty.ranked, 0.9999)
    for lifted in (False, True):
        for _ in range(40):
            novelty.add(0.99 * threshold, 0.1, 0)
        assert (quantile(novelty.ranked, 0.9999) > 1.2 * threshold) == lifted


@pytest.mark.long
def test_each_fault_of_the_simulator_is_caught_within_two_seconds():
    robot = SimulatedRobot(seed=4, tour_seconds=6)
    window = {'seconds': 0.5, 'every': 0.1, 'bands': 4}
    gmm = {'components': 8, 'alarm': True, 'alarm_after': 120}
    chain = {'features': ['window', 'scale'], 'models': ['gmm'], 'window': window, 'gmm': gmm}
    pipeline = Pipeline({'inputs': COLUMNS, **chain})
    assert not any(answers['gmm'].alarm for *_, answers in drive(robot, pipeline, 180))
    for fault, cause in (('loose_wheel', ''), ('drag', 'effort[left'), ('stuck_sensor', 'imu/')):
        robot.configure(fault=fault)
        assert list(drive(robot, pipeline, 2))[-1][-1]['gmm'].alarm
        assert cause in next(iter(pipeline.heads[0].alarm.causes))
        robot.configure(fault='none')
        assert not list(drive(robot, pipeline, 5))[-1][-1]['gmm'].alarm


def test_auroc_matches_scikit_learn():
    random, scores = np.random.default_rng(0), AlarmScores()
    faults = random.random(500) < 0.2
    novelties = np.minimum(random.random(500) + 0.3 * faults, 1.0)
    for time, (novelty, fault) in enumerate(zip(novelties, faults)):
        scores.add(time, 1.0, novelty=novelty, alarm=False, fault=fault)
    assert scores.summary()['auroc'] == pytest.approx(roc_auc_score(faults, novelties), abs=1e-3)


def test_every_classifier_can_answer_unknown():
    rows, labels = blobs(600)
    pipeline = pipeline_of(CLASSIFIERS)
    teach(pipeline, rows[:400], labels)
    assert all(answer.label != 'unknown' for answer in pipeline.predict([30, -30]).values())
    pipeline.set({f'{name}.unknown_quantile': 0.999 for name in CLASSIFIERS})
    assert all(answer.label == 'unknown' for answer in pipeline.predict([30, -30]).values())
    assert accuracy(pipeline, 'logistic', rows[400:], labels[400:]) > 0.96


def test_it_asks_when_unsure_and_within_its_budget():
    rows, labels = blobs(1500, spread=3)
    pipeline = pipeline_of({'bayes': {'ask_per_minute': 2}})
    assert not any(a['bayes'] and a['bayes'].asks for a in teach(pipeline, rows[:300], labels))
    asked = [a['bayes'] for a in teach(pipeline, rows[300:]) if a['bayes'].asks]
    assert 25 <= len(asked) <= 2 * 1200 / 60 + 1
    assert all(answer.confidence < 0.7 for answer in asked)


def test_a_forgotten_class_stays_gone_through_refits_and_can_be_taught_again():
    rows, labels = blobs(1200)
    pipeline = pipeline_of(CLASSIFIERS, features=['scale', 'pca'])
    teach(pipeline, rows[:150], labels)
    pipeline.forget('class1')
    others = labels != 'class1'
    teach(pipeline, rows[others][:400], labels[others])
    for name, answer in pipeline.predict(rows[0]).items():
        assert sorted(answer.names) == ['class0', 'class2']
        assert accuracy(pipeline, name, rows[others][-50:], labels[others][-50:]) > 0.95
    teach(pipeline, rows[:150], labels)
    assert accuracy(pipeline, 'logistic', rows[-100:], labels[-100:]) > 0.9
    with pytest.raises(RobotLearningError, match="Did you mean 'class"):
        pipeline.forget('clas1')


def test_forgetting_the_only_class_leaves_no_answer():
    pipeline = pipeline_of(CLASSIFIERS)
    teach(pipeline, blobs(30)[0], ['a'] * 30)
    pipeline.forget('a')
    assert not any(pipeline.step([0, 0]).values())
    assert teach(pipeline, blobs(30)[0], ['b'] * 30)[-1]['bayes'].label == 'b'


@pytest.mark.long
def test_one_label_in_twenty_is_enough():
    rows, labels = blobs(2300, 4, spread=2)
    pipeline = pipeline_of(CLASSIFIERS, 4)
    teach(pipeline, rows[:2000], [y if n % 20 == 0 else None for n, y in enumerate(labels)])
    for name in CLASSIFIERS:
        assert accuracy(pipeline, name, rows[2000:], labels[2000:]) > 0.92, name


def test_drift_is_reported_in_the_inputs_and_in_the_error_but_not_without_cause():
    rows, targets = coupled(5400)
    pipeline = pipeline_of({'linear': {'solver': 'rls'}}, 3)
    inputs = pipeline.input_drift.detector

    def drifts():
        in_the_error = pipeline.scores()['linear']['drifts']
        return inputs.detections, in_the_error

    teach(pipeline, rows[:4000], targets=targets)
    assert drifts() == (0, 0)
    teach(pipeline, rows[4000:4700], targets=-targets[4000:])
    assert drifts() == (0, 1)
    teach(pipeline, rows[4700:] + np.array([0, 0, 1]), targets=targets[4700:])
    assert (drifts()[0], inputs.drifting) == (1, [2])


@pytest.mark.long
def test_after_a_payload_change_the_error_returns_and_old_classes_remain():
    forgets = {'half_life': 15, 'input': 'scale'}
    models = {'models': ['bayes', 'logistic', 'linear'], 'bayes': forgets, 'logistic': forgets}
    pipeline = pipeline_for('demo', {**models, 'linear': forgets, 'features': ['window', 'scale']})
    robot = SimulatedRobot(tour=['asphalt', 'gravel', 'sand'], rate=50)

    def error(seconds):
        run = drive(robot, pipeline, seconds)
        return np.sqrt(
            np.mean([(a['linear'].values[0] - y) ** 2 for _, _, y, a in run if a['linear']])
        )

    error(90)
    robot.configure(surface='asphalt')
    error(60)
    before = error(30)
    robot.configure(payload=10)
    assert error(3) > 1.5 * before
    error(120)
    assert error(30) < 1.5 * before
    robot.configure(surface='gravel', payload=0)
    answers = [a for *_, a in drive(robot, pipeline, 12, labelled=0)][10:]
    for name in ('bayes', 'logistic'):
        assert np.mean([each[name].label == 'gravel' for each in answers]) > 0.8


def test_the_half_life_is_in_seconds_at_any_rate():
    for rate in (10, 100):
        pipeline = pipeline_of({'linear': {'solver': 'rls', 'half_life': 2}}, 1)
        for n in range(22 * rate):
            pipeline.step([0.0], targets=[float(n >= 20 * rate)], time=n / rate)
        assert values(pipeline, 'linear', [[0.0]])[0, 0] == pytest.approx(0.5, abs=0.02)

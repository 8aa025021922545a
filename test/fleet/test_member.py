import numpy as np
import pytest
from fleet.fleet_support import CENTRES, Fleet
from learning_support import CLASSIFIERS, pipeline_of, values

from robot_learning import Pipeline, RobotLearningError
from robot_learning.fleet.member import Member
from robot_learning.fleet.merging import merge
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow


def test_what_one_is_taught_all_know_within_ten_seconds_at_five_per_cent_loss():
    fleet = Fleet('abcd', loss=0.05)
    fleet.run(2)
    for robot, surface in zip('abc', CENTRES):
        fleet.teach(robot, surface, 300)
    fleet.all_reach({'tile': 300, 'sand': 300, 'ice': 300})
    assert [fleet.answer('d', name) for name in ('tile', 'sand', 'ice')] == ['tile', 'sand', 'ice']
    assert max(fleet.sizes) <= 1400


def test_robots_with_other_models_teach_each_other_and_unlabelled_samples_stay_at_home():
    fleet = Fleet('a')
    models = {**CLASSIFIERS, 'auto': {}}
    fleet.start('b', pipeline_of(models, targets=[]))
    fleet['a'].step_many(fleet.rows('snow', 30))
    fleet.teach('a', 'tile')
    fleet.teach('a', 'sand')
    fleet.all_reach({'tile': 40, 'sand': 40})
    assert fleet['b'].samples_learned == 80
    for model in models:
        assert [fleet.answer('b', name, model) for name in ('tile', 'sand')] == ['tile', 'sand']


def test_a_newcomer_catches_up_from_a_peer_when_the_teacher_is_gone():
    fleet = Fleet('ab', settings={'memory_size': 100}, loss=0.05)
    fleet.run(2)
    fleet.teach('a', 'tile', 500)
    fleet.teach('a', 'sand', 500)
    fleet.all_reach({'tile': 500, 'sand': 500})
    del fleet.members['a']
    late = fleet.start('late')
    fleet.run(10)
    # The peer has 50 of each in its memory, and the latest are still on their way there.
    counts = late.pipeline.class_counts()
    assert counts.keys() == {'tile', 'sand'} and all(50 <= n < 200 for n in counts.values())
    assert late.counts()['samples_lacking'] == 0


def test_a_link_that_lags_does_not_make_a_peer_send_the_same_samples_over_and_over():
    fleet = Fleet('a', settings={'options.share_rate': 3000}, delay=8.0)
    fleet.teach('a', 'tile', 2000)
    fleet.run(25)
    fleet.start('late')
    fleet.run(45)
    assert fleet['late'].class_counts() == {'tile': 2000}


def test_a_robot_that_was_killed_gets_back_what_it_had_not_saved():
    fleet = Fleet('ab')
    fleet.teach('a', 'tile')
    saved = clone(fleet['a'])
    fleet.teach('a', 'tile')
    fleet.all_reach({'tile': 80})
    fleet.start('a', saved)
    fleet.teach('a', 'tile', 25)
    fleet.all_reach({'tile': 105})


@pytest.mark.parametrize('learn_on', [0, 30])
def test_copies_of_a_file_from_before_sharing_count_once(learn_on):
    fleet = Fleet('c')
    original = fleet.blank()
    fleet.teach(original, 'tile')
    for robot in 'ab':
        copy = clone(original)
        fleet.teach(copy, 'tile', learn_on)
        fleet.start(robot, copy)
    fleet.all_reach({'tile': 40 + 2 * learn_on})


def test_a_frozen_robot_learns_nothing_but_teaches_and_catches_up_later():
    fleet = Fleet('ab')
    fleet.teach('a', 'tile')
    fleet.teach('a', 'sand')
    fleet.all_reach({'tile': 40, 'sand': 40})
    fleet['b'].set({'learning': False})
    rows = fleet.rows('tile', 5) + 4
    before = values(fleet['b'], 'bayes', rows)
    fleet.teach('a', 'ice')
    fleet['a'].forget('sand')
    fleet.run(5)
    fleet.out_of_range.add('a')
    fleet.start('c')
    fleet.run_until(lambda: fleet['c'].class_counts() == {'tile': 40, 'sand': 40}, 15)
    assert np.array_equal(values(fleet['b'], 'bayes', rows), before)
    fleet.out_of_range.clear()
    fleet['b'].set({'learning': True})
    fleet.all_reach({'tile': 40, 'ice': 40})


@pytest.mark.parametrize('features', [[], ['scale', 'pca']])
def test_alarm_references_stay_with_each_robot(features):
    models = {'bayes': {}, 'gmm': {'alarm': True}}
    fleet = Fleet('abc', models=models, settings={'features': features})
    fleet.teach('a', 'tile', 300)
    fleet.teach('b', 'sand', 100)
    before = clone(fleet['b'])
    fleet.teach('b', 'sand', 100)
    fleet.all_reach({'tile': 300, 'sand': 200})
    fleet.go_back('b', before)
    fleet.all_reach({'tile': 300, 'sand': 100})
    assert fleet.answer('a', 'sand') == 'sand'
    own, theirs = (fleet['a'].predict(CENTRES[name])['gmm'] for name in ('tile', 'sand'))
    assert own.novelty < 0.7 and theirs.novelty > 0.99
    assert fleet['c'].predict([0, 0])['gmm'] is None


def test_targets_reach_a_robot_that_met_them_in_another_order_or_not_at_all():
    settings = {'inputs': ['x'], 'targets': ['arm', 'volts'], 'models': ['linear']}
    fleet = Fleet('')
    teacher, other, blind = (Pipeline({**settings, 'linear.solver': 'rls'}, ['x']) for _ in 'abc')
    teacher.connect_targets('arm', ['hip', 'knee'])
    teacher.connect_targets('volts', ['v'])
    other.connect_targets('volts', ['v'])
    other.connect_targets('arm', ['knee', 'hip'])
    for robot, pipeline in zip('abc', (teacher, other, blind)):
        fleet.start(robot, pipeline)
    rows = fleet.random.normal(size=(300, 1))
    fleet['a'].step_many(rows, targets=rows * [1, 2, 3])
    fleet.run(8)
    for robot in 'bc':
        answer = fleet[robot].predict([1.0])['linear']
        found = dict(zip(answer.names, answer.values))
        assert found == pytest.approx({'hip': 1, 'knee': 2, 'v': 3}, rel=0.02)


@pytest.mark.parametrize(
    ('changes', 'part'),
    [
        ({'inputs': ['x1', 'x0']}, 'input columns'),
        ({'features': ['scale'], 'scale.method': 'range'}, 'stages'),
        ({'features': []}, 'stages'),
        ({'targets': ['y']}, 'labels or targets'),
    ],
)
def test_a_peer_with_another_structure_is_named_and_ignored(changes, part):
    fleet = Fleet('a', settings={'features': ['scale']})
    fleet.start('odd', fleet.blank(**changes))
    fleet.run(2)
    fleet.teach('odd', 'tile')
    fleet.run(3)
    assert fleet.members['a'].peers.unlike() == {part: ['odd']}
    assert fleet['a'].samples_learned == 0
    del fleet.members['odd']
    fleet.run(12)
    assert not fleet.members['a'].peers.unlike()


def test_peers_whose_targets_have_other_columns_name_each_other():
    fleet = Fleet('')
    for robot in 'ab':
        pipeline = Pipeline({'inputs': ['x'], 'targets': ['arm'], 'models': ['linear']}, ['x'])
        pipeline.connect_targets('arm', [f'joint_{robot}'])
        fleet.start(robot, pipeline)
    fleet.run(4)
    unlike = [member.peers.unlike() for member in fleet.members.values()]
    assert unlike == [{'target columns': ['b']}, {'target columns': ['a']}]


def test_glitches_that_a_new_robot_took_for_normal_do_not_spoil_its_peers():
    fleet = Fleet('a')
    fleet.teach('a', 'tile', 520)
    fleet.teach('a', 'sand', 520)
    fleet.start('new')
    fleet['new'].step_many([[1e6, -1e6]] * 3, labels=['tile'] * 3)
    fleet.run(3)
    assert fleet['a'].class_counts()['tile'] == 523
    fleet.teach('new', 'tile', 300)
    fleet.run(5)
    assert np.abs(fleet['a'].memory.rows[: fleet['a'].memory.size]).max() < 100
    assert fleet['a'].predict([1, 1])['bayes'].confidence > 0.99


def test_joining_changes_no_answer_of_a_frozen_model():
    fleet = Fleet('a')
    frozen, rows = fleet.blank(), fleet.rows('tile', 5) + 4
    fleet.teach(frozen, 'tile', 300)
    fleet.teach(frozen, 'sand', 300)
    frozen.set({'learning': False})
    fleet.start('frozen', frozen)
    fleet.run(4)
    assert fleet.answer('a', 'sand') == 'sand'
    assert np.array_equal(values(fleet['frozen'], 'bayes', rows), values(frozen, 'bayes', rows))


def test_a_peer_whose_windows_hold_another_rate_is_ignored_and_not_merged():
    fleet = Fleet('ab', settings={'features': ['window'], 'window.seconds': 1})
    for robot, rate in (('a', 100), ('b', 50)):
        times = np.arange(5 * rate) / rate
        fleet[robot].step_many(
            fleet.rows('tile', len(times)), labels=[robot] * len(times), times=times
        )
    fleet.run(4)
    assert fleet.members['a'].peers.unlike() == {'sensor rates': ['b']}
    assert fleet['a'].classes == [['a']]
    with pytest.raises(RobotLearningError, match='50 Hz and 100 Hz'):
        merge({robot: fleet[robot] for robot in 'ab'})


def test_a_stage_that_learns_ahead_of_a_window_is_refused():
    with pytest.raises(RobotLearningError, match='scale learns ahead'):
        Member('a', 1, pipeline_of(['bayes'], features=['scale', 'lags']))


def test_a_class_beyond_max_classes_waits_until_there_is_room():
    fleet = Fleet('a')
    fleet.start('small', fleet.blank(max_classes=2))
    for surface in ('tile', 'sand', 'ice'):
        fleet.teach('a', surface)
    fleet.run(4)
    assert len(fleet['small'].classes[0]) == 2
    fleet['small'].set({'max_classes': 3})
    fleet.all_reach({'tile': 40, 'sand': 40, 'ice': 40})


def test_the_fleet_keeps_to_its_rate_and_a_new_class_still_gets_through():
    rate, seconds = 3000, 20
    fleet = Fleet('abcd', settings={'options.share_rate': rate})
    fleet.run(2)
    for robot in 'abc':
        fleet.teach(robot, 'tile', 1000)
    fleet.run(seconds / 2)
    fleet.teach('a', 'ice')
    fleet.run(seconds / 2)
    assert 0.7 * rate * seconds < sum(fleet.sizes) < 1.1 * rate * (seconds + 2)
    assert fleet['d'].class_counts()['ice'] == 40


def test_samples_that_died_unsent_with_their_robot_count_as_lost():
    fleet = Fleet('ab', settings={'options.share_rate': 2000})
    fleet.run(2)
    fleet.teach('a', 'tile', 1000)
    fleet.run(3)
    fleet.start('a')
    fleet.run(60)
    counts = fleet.members['b'].counts()
    assert counts['samples_lacking'] == 0
    assert counts['samples_lost'] == 1000 - fleet['b'].samples_learned > 0

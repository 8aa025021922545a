"""Teaching that is taken back."""

import pytest
from fleet.fleet_support import CENTRES, Fleet

from robot_learning import RobotLearningError
from robot_learning.fleet.merging import merge
from robot_learning.pipeline import ledger
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow

# For wrong labels that are to be learned, and then corrected.
TRUSTING = {'options': {'hold_back': False}}


def test_an_undo_reaches_the_others_and_leaves_what_they_taught_meanwhile():
    fleet = Fleet('abc', models=['bayes', 'logistic'], settings=TRUSTING, loss=0.05)
    fleet.teach('a', 'tile')
    fleet.teach('a', 'sand')
    before = clone(fleet['a'])
    fleet.teach('a', 'sand', 200, label='tile')
    fleet.teach('b', 'ice')
    fleet.all_reach({'tile': 240, 'sand': 40, 'ice': 40})
    fleet.go_back('a', before)
    fleet.all_reach({'tile': 40, 'sand': 40, 'ice': 40})
    for model in fleet.models:
        assert [fleet.answer('c', name, model) for name in ('tile', 'sand')] == ['tile', 'sand']
    fleet.teach('a', 'tile', 10)
    fleet.all_reach({'tile': 50, 'sand': 40, 'ice': 40})


def test_a_robot_withdraws_what_it_taught_before_a_restart():
    fleet = Fleet('ab')
    fleet.teach('a', 'tile')
    before = clone(fleet['a'])
    fleet.teach('a', 'sand', label='tile')
    fleet.all_reach({'tile': 80})
    fleet.start('a', fleet['a'])
    fleet.go_back('a', before)
    fleet.all_reach({'tile': 40})


def test_a_backup_stays_as_it_was_restored_however_often_and_by_however_many():
    fleet = Fleet('abc', loss=0.05)
    fleet.teach('a', 'tile')
    fleet.teach('b', 'sand')
    fleet.all_reach({'tile': 40, 'sand': 40})
    backups = {robot: clone(fleet[robot]) for robot in 'ab'}
    for restorers in ('a', 'ab'):
        fleet['a'].forget('sand')
        fleet['a'].rename('tile', 'floor')
        fleet.teach('a', 'ice', label='floor')
        fleet.all_reach({'floor': 80})
        for robot in restorers:
            fleet.go_back(robot, backups[robot], classes=None)
        fleet.all_reach({'tile': 40, 'sand': 40})
    assert fleet.answer('c', 'sand') == 'sand'


def test_undoing_a_forget_leaves_what_a_peer_forgot_meanwhile():
    fleet = Fleet('ab')
    for surface in ('tile', 'sand', 'ice'):
        fleet.teach('a', surface)
    fleet.all_reach({'tile': 40, 'sand': 40, 'ice': 40})
    before, corrections = clone(fleet['a']), []
    fleet.members['a'].before_correction = lambda peer: corrections.append(
        (peer, fleet['a'].class_counts())
    )
    fleet['a'].forget('sand')
    fleet['b'].forget('ice')
    fleet.all_reach({'tile': 40})
    assert corrections == [('b', {'tile': 40, 'ice': 40})]
    fleet.go_back('a', before, classes=['sand'])
    fleet.all_reach({'tile': 40, 'sand': 40})


@pytest.mark.parametrize('forgetter', 'ab')
def test_undoing_past_an_undone_forget_keeps_that_class(forgetter):
    fleet = Fleet('ab')
    fleet.teach('a', 'sand')
    before_ice = clone(fleet['a'])
    fleet.teach('a', 'ice')
    fleet.all_reach({'sand': 40, 'ice': 40})
    before_forget = clone(fleet[forgetter])
    fleet[forgetter].forget('sand')
    fleet.all_reach({'ice': 40})
    fleet.go_back(forgetter, before_forget, classes=['sand'])
    fleet.all_reach({'sand': 40, 'ice': 40})
    fleet.go_back('a', before_ice)
    fleet.all_reach({'sand': 40})


def test_an_undo_spares_what_a_reset_robot_had_yet_to_get_back():
    fleet = Fleet('ab')
    fleet.teach('a', 'tile')
    fleet.all_reach({'tile': 40})
    fleet.members['a'].attach(fleet.blank())
    before = clone(fleet['a'])
    fleet.teach('a', 'ice')
    fleet.all_reach({'tile': 40, 'ice': 40})
    fleet.go_back('a', before)
    fleet.all_reach({'tile': 40})


def test_a_backup_from_before_any_sharing_is_a_backup_but_a_peers_or_a_merged_file_is_none():
    fleet = Fleet('b')
    fleet.teach(unshared := fleet.blank(), 'tile')
    fleet.start('a', unshared)
    fleet.all_reach({'tile': 40})
    others = [clone(fleet['b']), merge({'a': fleet['a'], 'b': fleet['b']})[0]]
    fleet.teach('a', 'sand')
    for other in others:
        fleet.all_reach({'tile': 40, 'sand': 40})
        fleet.go_back('a', other, classes=None, if_kin=True)
    fleet.all_reach({'tile': 40, 'sand': 40})
    fleet.go_back('a', unshared, classes=None, if_kin=True)
    fleet.all_reach({'tile': 40})


def test_loading_another_model_withdraws_nothing():
    fleet = Fleet('ab')
    fleet.teach('a', 'tile')
    fleet.all_reach({'tile': 40})
    fleet.teach(other := fleet.blank(), 'sand')
    fleet.go_back('a', other, classes=None, if_kin=True)
    fleet.all_reach({'tile': 40, 'sand': 40})


def test_a_forgotten_class_stays_forgotten_and_can_be_taught_again():
    fleet = Fleet(['a', 'b', 'away'])
    for robot, surface in (('a', 'tile'), ('a', 'sand'), ('b', 'sand')):
        fleet.teach(robot, surface)
    fleet.all_reach({'tile': 40, 'sand': 80})
    fleet.out_of_range.add('away')
    fleet['a'].forget('sand')
    fleet.run(3)
    del fleet.members['a']
    fleet.out_of_range.clear()
    fleet.all_reach({'tile': 40})
    fleet.teach('b', 'sand', 20)
    fleet.all_reach({'tile': 40, 'sand': 20})


def test_a_rename_reaches_the_others_and_spares_what_its_robot_had_not_heard_of():
    fleet = Fleet('abc')
    fleet.teach('a', 'tile')
    fleet.teach('a', 'sand', label='snad')
    fleet.all_reach({'tile': 40, 'snad': 40})
    fleet['a'].rename('snad', 'sand')
    fleet.all_reach({'tile': 40, 'sand': 40})
    fleet.out_of_range.add('a')
    fleet.teach('b', 'ice', label='tile')
    fleet['a'].rename('tile', 'floor')
    fleet.run(3)
    fleet.out_of_range.clear()
    fleet.all_reach({'floor': 40, 'sand': 40, 'tile': 40})
    assert [fleet.answer('c', name) for name in ('tile', 'ice')] == ['floor', 'tile']


def test_two_classes_that_swap_names_do_not_mix():
    fleet = Fleet('ab')
    fleet.teach('a', 'tile', 30, label='sand')
    fleet.teach('a', 'sand', 50, label='tile')
    fleet.all_reach({'sand': 30, 'tile': 50})
    for old, new in (('sand', 'spare'), ('tile', 'sand'), ('spare', 'tile')):
        fleet['a'].rename(old, new)
    fleet.all_reach({'tile': 30, 'sand': 50})
    assert fleet.answer('b', 'tile') == 'tile'


def test_a_robot_drops_all_that_came_from_one_peer_until_it_admits_it():
    fleet = Fleet(['a', 'b', 'bad'], models=['bayes', 'logistic'], settings=TRUSTING)
    fleet.teach('a', 'tile')
    fleet.teach('b', 'sand')
    fleet.teach('bad', 'sand', 200, label='tile')
    fleet.teach('bad', 'ice')
    fleet.all_reach({'tile': 240, 'sand': 40, 'ice': 40})
    with pytest.raises(RobotLearningError, match=r"no peer 'bda'.*bad"):
        fleet.members['a'].drop('bda')
    fleet.members['a'].drop('bad')
    fleet.start('a', fleet['a'])
    fleet.teach('bad', 'snow')
    fleet.run(5)
    assert fleet['a'].class_counts() == {'tile': 40, 'sand': 40}
    assert fleet.answer('a', 'sand', 'logistic') == 'sand'
    fleet.members['a'].admit('bad')
    fleet.all_reach({'tile': 240, 'sand': 40, 'ice': 40, 'snow': 40})


@pytest.mark.parametrize('features', [[], ['scale', 'pca']])
def test_dropping_the_only_teacher_leaves_a_model_that_can_learn_again(features, tmp_path):
    fleet = Fleet('ab', models=['bayes', 'mlp', 'auto', 'gmm'], settings={'features': features})
    fleet.teach('b', 'tile')
    fleet.all_reach({'tile': 40})
    fleet.members['a'].drop('b')
    fleet.run(1)
    assert (fleet['a'].samples_learned, fleet['a'].predict([0, 0])['bayes']) == (0, None)
    fleet['a'].save(tmp_path / 'model.npz')
    fleet.teach('a', 'sand')
    fleet.teach('a', 'ice')
    assert fleet.answer('a', 'ice') == 'ice'


def test_the_oldest_courses_are_retired_and_not_learned_again(monkeypatch):
    monkeypatch.setattr(ledger, 'MOST_COURSES', 3)
    fleet = Fleet('ab')
    for run in range(1, 6):
        fleet.start('a', fleet['a'])
        fleet.teach('a', 'tile', 10)
        fleet.all_reach({'tile': 10 * run})
    assert len(fleet['b'].ledger.courses) == 3


@pytest.mark.parametrize('seed', range(3))
def test_after_any_history_all_hold_the_same_samples_once(seed):
    fleet = Fleet('abcd', seed, settings=TRUSTING, loss=0.2, delay=1.0, repeats=0.1)
    fleet.tick = 0.2
    random, files, undoable = fleet.random, [fleet.blank()], {}
    for _ in range(30):
        robot, surface = random.choice(list('abcd')).item(), random.choice(list(CENTRES)).item()
        action = random.choice(
            ['teach'] * 4 + ['undo', 'forget', 'rename', 'copy', 'link', 'restore']
        )
        classes = fleet[robot].classes[0]
        if action == 'teach':
            undoable[robot] = clone(fleet[robot])
            fleet.teach(robot, surface, int(random.integers(1, 60)))
        elif action == 'undo' and robot in undoable:
            fleet.go_back(robot, undoable.pop(robot))
        elif action == 'forget' and surface in classes:
            fleet[robot].forget(surface)
        elif action == 'rename' and classes and classes[0] != surface:
            fleet[robot].rename(classes[0], surface)
        elif action == 'copy':
            files.append(clone(fleet[robot]))
            fleet.start(robot, files[random.integers(len(files))])
            undoable.pop(robot, None)
        elif action == 'restore' and robot in undoable:
            fleet.go_back(robot, undoable[robot], classes=None)
        elif action == 'link':
            fleet.out_of_range ^= {robot}
        fleet.run(random.uniform(0, 2))
    fleet.out_of_range.clear()
    fleet.teach('a', 'tile', label='last')
    fleet.run(40)
    held = []
    for robot in 'abcd':
        pipeline = fleet[robot]
        pipeline.flush()
        memory = pipeline.memory
        held.append(sorted(zip(memory.rows[: memory.size].tolist(), memory.keys_of(slice(None)))))
        assert len({tuple(row) for row, _ in held[-1]}) == sum(pipeline.class_counts().values())
        assert {labels[0] for _, labels in held[-1]} == set(pipeline.classes[0])
        assert pipeline.class_counts()['last'] == 40
        # A copied file may have overwritten the only robot that had some of the samples.
        standing = sum(min(each.size, each.end) for each in pipeline.ledger.courses.values())
        assert len(held[-1]) == standing - fleet.members[robot].counts()['samples_lacking']
    assert all(each == held[0] for each in held)

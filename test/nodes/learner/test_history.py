"""Slips on a running learner, and the ways back."""

import pytest
from learning_support import command
from nodes.learner_rig import CLASSIFIER, Sensor
from std_msgs.msg import String

from benchmarks.node_rig import kill
from robot_learning.pipeline import Pipeline

pytestmark = pytest.mark.slow


def test_each_undo_takes_back_one_action_and_names_it_also_after_a_kill(ros, learner, capsys):
    def undoes(action, counts):
        assert learner.call('undo').message.startswith(f'Undid the {action}.')
        assert learner.saved().class_counts() == counts

    def order(topic, text, outcome):
        ros.publisher(String, f'learner/{topic}').publish(String(data=text))
        ros.wait_for(lambda: outcome in learner.process.output)

    learner.start({**CLASSIFIER, 'save_every': 0})
    sensor = Sensor(learner)
    sensor.teach('tile', 'sand', 'ice')
    order('forget', 'sand', 'Forgot')
    sensor.drive('ice')
    order('rename', 'tile=floor', 'Renamed')
    # None of that has been saved.
    assert learner.call('reset').success and learner.call('reset').success
    sensor.label('')
    kill(learner.process.popen)

    learner.start(CLASSIFIER)
    undoes('reset', {})
    undoes('reset', {'floor': 50, 'ice': 100})
    undoes("rename of 'tile'", {'tile': 50, 'ice': 100})
    undoes("teaching of 'ice'", {'tile': 50, 'ice': 50})
    undoes("forget of 'sand'", {'tile': 50, 'sand': 50, 'ice': 50})

    status, output, _ = command(capsys, 'restore', learner.model_file, 2)
    assert (status, "from before the teaching of 'sand'" in output) == (0, True)
    assert Pipeline.load(learner.model_file).class_counts() == {'tile': 50}
    assert learner.process.stop() == 0
    learner.start(CLASSIFIER)
    undoes('restore of version 2', {'tile': 50, 'sand': 50, 'ice': 50})
    undoes("teaching of 'ice'", {'tile': 50, 'sand': 50})


def test_without_a_model_file_a_reset_can_be_undone_and_nothing_is_left(
    learner, tmp_path, monkeypatch
):
    (temporary := tmp_path / 'temporary').mkdir()
    monkeypatch.setenv('TMPDIR', str(temporary))
    answers = learner.listen(String, 'bayes/label')
    process = learner.start({**CLASSIFIER, 'model_file': ''})
    sensor = Sensor(learner)
    sensor.teach('tile', 'sand')
    assert learner.call('reset').success and learner.call('undo').success
    sensor.drive('tile')
    learner.ros.wait_for(lambda: answers[-1].data == 'tile')
    assert list(temporary.glob('robot_learning_*/*.npz'))
    assert (process.stop(), list(temporary.glob('robot_learning_*'))) == (0, [])

import os
import resource
import signal

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nodes.learner_rig import CLASSIFIER, Sensor, refusal
from sensor_msgs.msg import JointState

from benchmarks.node_rig import kill
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.history import History

pytestmark = pytest.mark.slow

# Root may write anywhere, unless it gives up this capability.
UNPRIVILEGED = ['setpriv', '--bounding-set=-dac_override'] if os.geteuid() == 0 else []


def newest_version(path):
    history = History.of(path)
    return Pipeline.load(history.path_of(history.versions()[-1].number))


def test_each_way_of_stopping_saves_and_the_next_start_carries_on(ros, learner):
    sensor = None
    stops = {'tile': [signal.SIGINT], 'sand': [signal.SIGTERM], 'ice': [signal.SIGINT] * 50}
    for life, (surface, signals) in enumerate(stops.items(), start=1):
        process = learner.start({**CLASSIFIER, 'save_every': 0})
        sensor = sensor or Sensor(learner)
        sensor.await_learner()
        sensor.teach(surface)
        for number in signals:
            process.popen.send_signal(number)
            ros.spin()
        assert process.wait() == 0, process.output
        model = Pipeline.load(learner.model_file)
        assert (model.samples_learned, model.classes) == (50 * life, [list(stops)[:life]])


def test_a_second_node_is_refused_until_the_first_is_killed(ros, learner):
    first = learner.start({**CLASSIFIER, 'save_every': 0.1})
    Sensor(learner).teach('tile')
    second = ros.start('learner', {**CLASSIFIER, 'model_file': str(learner.model_file)})
    assert 'in use by a running learner' in refusal(second)
    ros.wait_for(learner.model_file.exists)
    kill(first.popen)
    successor = learner.launch(CLASSIFIER)
    ros.wait_for(lambda: 'Loaded' in successor.output)
    assert successor.stop() == 0


def test_save_load_reset_and_a_full_disk(ros, learner):
    path, answers = learner.model_file, learner.listen(JointState, 'bayes/prediction')
    process = learner.start({**CLASSIFIER, 'save_every': 0})
    assert 'no model yet' in learner.call('save').message
    assert 'No such file' in learner.call('load').message
    sensor = Sensor(learner)
    sensor.teach('tile', 'sand')
    learner.saved()
    good = path.read_bytes()
    sensor.teach('ice')

    limits = resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (len(good) // 2, limits[1]))
    assert not learner.call('save').success
    assert 'stays as it was' in learner.call('reset').message
    assert learner.status('learning', 'Cannot save').level == DiagnosticStatus.ERROR
    sensor.drive('ice')
    assert (path.read_bytes(), list(path.parent.glob('.*.tmp'))) == (good, [])
    resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, limits)

    assert learner.call('load').success
    sensor.drive('ice')
    assert sensor.await_answer(answers).name == ['tile', 'sand']
    assert learner.call('reset').success
    assert (newest_version(path).classes, path.exists()) == ([['tile', 'sand']], False)
    sensor.drive('ice')
    sensor.teach('sand')
    assert learner.saved().classes == [['sand']]

    path.write_bytes(good[:-100])
    assert 'damaged' in learner.call('load').message
    sensor.teach('ice')
    assert process.stop() == 1
    assert path.read_bytes() == good[:-100]
    assert newest_version(path).classes == [['sand', 'ice']]


def test_damaged_and_foreign_files_are_refused_and_left_alone(ros, learner, tmp_path):
    Pipeline({**CLASSIFIER, 'models': ['logistic']}).save(tmp_path / 'structure')
    Pipeline(CLASSIFIER, ['sensor.position[x]']).save(tmp_path / 'columns')
    Pipeline({**CLASSIFIER, 'label': 'payload.data'}).save(tmp_path / 'label')
    (tmp_path / 'damaged').write_bytes((tmp_path / 'columns').read_bytes()[:500])
    reasons = {'structure': 'another structure', 'columns': 'other inputs', 'damaged': 'is damaged'}
    reasons['label'] = "taught from the label 'payload.data'"
    before = {name: (tmp_path / name).read_bytes() for name in reasons}
    nodes = {n: learner.launch({**CLASSIFIER, 'model_file': str(tmp_path / n)}) for n in reasons}
    sensor = Sensor(learner)
    ros.wait_for(lambda: sensor.publish(1, 2) or nodes['columns'].popen.poll() is not None)
    for name, reason in reasons.items():
        assert reason in refusal(nodes[name])
        assert (tmp_path / name).read_bytes() == before[name]


def test_a_read_only_folder_serves_its_model_and_saves_resume_when_it_opens(learner):
    path, answers = learner.model_file, learner.listen(JointState, 'bayes/prediction')
    model = Pipeline(CLASSIFIER, ['sensor.position[a]', 'sensor.position[b]'])
    for number in range(20):
        model.step([number % 3, number % 2], label='tile')
    model.save(path)
    good = path.read_bytes()
    path.parent.chmod(0o555)
    process = learner.start(CLASSIFIER, prefix=UNPRIVILEGED)
    assert 'cannot be written' in process.output
    sensor = Sensor(learner)
    sensor.teach('sand')
    assert 'Permission denied' in learner.call('save').message
    assert not learner.call('reset').success
    sensor.drive('sand')
    assert (sensor.await_answer(answers).name, path.read_bytes()) == (['tile', 'sand'], good)
    path.parent.chmod(0o755)
    assert learner.saved().classes == [['tile', 'sand']]

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nodes.learner_rig import CLASSIFIER, Sensor
from ros_support import nanoseconds
from std_msgs.msg import Float64, String

from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.model_keeper import ModelKeeper


def test_a_managed_learner_loads_starts_falls_silent_and_frees_its_file(ros, learner):
    def change(name):
        transition = Transition(id=getattr(Transition, f'TRANSITION_{name.upper()}'))
        return ros.call(ChangeState, 'learner/change_state', transition=transition).success

    def state():
        return ros.call(GetState, 'learner/get_state').current_state.label

    ros.client(ChangeState, 'learner/change_state')
    labels = learner.listen(String, 'bayes/label')
    speeds = learner.listen(Float64, 'bayes/mapped')
    learner.model_file.parent.mkdir()
    learner.model_file.write_text('damaged')
    learner.make_clients()
    mapping = {'bayes.map': ['tile=1', 'sand=0.5'], 'bayes.map_fallback': 0.1}
    process = learner.launch(CLASSIFIER | mapping, executable='lifecycle_learner')
    assert (state(), change('activate')) == ('unconfigured', False)
    assert (change('configure'), state()) == (False, 'unconfigured')
    assert str(learner.model_file) in process.output
    learner.model_file.unlink()

    assert change('configure')
    with pytest.raises(RobotLearningError, match='in use'):
        ModelKeeper(learner.model_file)
    sensor = Sensor(learner)
    sensor.label('ice')
    sensor.publish(0, 10)
    sensor.label('tile')
    assert (state(), learner.features, speeds) == ('inactive', [], [])
    assert change('activate')
    learner.metrics()
    sensor.drive('tile')
    sensor.teach('sand')
    ros.wait_for(lambda: speeds and speeds[-1].data == 0.5)

    assert change('deactivate')
    assert Pipeline.load(learner.model_file).class_counts() == {'tile': 50, 'sand': 50}
    ros.wait_for(lambda: (labels[-1].data, speeds[-1].data) == ('', 0.1))
    assert change('activate')
    sensor.drive('ice')
    assert change('deactivate')
    assert Pipeline.load(learner.model_file).class_counts() == {'tile': 50, 'sand': 50}
    sensor.publish(0, 0)
    unanswered = sensor.stamp
    assert learner.set({'max_classes': 5}).successful
    assert change('cleanup')
    ModelKeeper(learner.model_file).release()
    ros.wait_for(lambda: not sensor.rows.get_subscription_count())

    assert change('configure') and change('activate')
    sensor.await_learner()
    learner.metrics()
    sensor.teach('ice')
    assert unanswered not in map(nanoseconds, learner.features)
    assert learner.get('max_classes') == 5
    assert change('active_shutdown')
    assert Pipeline.load(learner.model_file).classes == [['tile', 'sand', 'ice']]
    assert process.stop() == 0
    assert 'Traceback' not in process.output

import numpy as np
from learning_support import command, write_config, write_table
from nodes.learner_rig import Sensor
from std_msgs.msg import Bool, String

SPREADS = {'held': 0.1, 'slip': 3.0}


def test_a_model_taught_on_a_table_of_episodes_answers_each_one_live(
    ros, learner, tmp_path, capsys
):
    random = np.random.default_rng(0)
    lines = [
        (number, force, outcome)
        for number, outcome in enumerate([*SPREADS] * 15)
        for force in random.normal(0, SPREADS[outcome], 20 + number % 5)
    ]
    table = write_table(tmp_path / 'grasps.csv', ['grasp', 'force', 'outcome'], lines)
    settings = {'inputs': ['force'], 'label': 'outcome', 'models': ['bayes']}
    config = write_config(tmp_path / 'table.yaml', **settings, options={'episode': 'grasp'})
    assert command(capsys, 'replay', config, table, '--save', learner.model_file)[0] == 0

    labels = learner.listen(String, 'bayes/label')
    live = {'options.sources': ['force:=sensor.position[a]'], 'options.episode': 'grasping.data'}
    learner.start({**settings, **live})
    sensor, grasping = Sensor(learner), ros.publisher(Bool, 'grasping')
    for count, outcome in enumerate(['slip', 'held'], 1):
        grasping.publish(Bool(data=True))
        learner.await_delivery()
        for force in random.normal(0, SPREADS[outcome], 22):
            sensor.publish(force, 0)
        learner.await_delivery()
        grasping.publish(Bool(data=False))
        ros.wait_for(lambda count=count: sum(bool(label.data) for label in labels) == count)
    assert [label.data for label in labels if label.data] == ['slip', 'held']

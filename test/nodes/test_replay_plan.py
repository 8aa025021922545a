import os
import sys

import pytest
from nodes.learner_rig import CLASSIFIER, LearnerRig, Sensor
from nodes.replay_support import contents, write_config, write_drive
from recordings.bag_making import counting, write_bag
from ros_support import ROOT
from std_msgs.msg import Float64, String

from robot_learning.config.config_file import read_config, read_settings
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.launching import find_config
from robot_learning.nodes.lookout import Lookout
from robot_learning.nodes.replay_plan import OWN_TOPICS, ReplayPlan, Request
from robot_learning.saving import model_lock


@pytest.fixture
def robots(tmp_path, monkeypatch):
    """The model of /rover/learner, where it is by default. The plan never looks inside."""
    monkeypatch.setenv('HOME', str(tmp_path / 'home'))
    path = tmp_path / 'home' / '.ros' / 'robot_learning' / 'rover' / 'learner.npz'
    path.parent.mkdir(parents=True)
    path.write_bytes(b'taught')
    return path


@pytest.fixture
def plan(tmp_path, robots):
    (scratch := tmp_path / 'scratch').mkdir()
    drive = write_drive(tmp_path / 'drive', '/rover')

    def make(settings=(), others=(), config=None, bag=drive, node='/rover/learner', **request):
        config = config or write_config(tmp_path / 'config.yaml', **dict(settings))
        return ReplayPlan(Request(config, bag, node, **request), scratch, lambda node: list(others))

    return make


def played(plan):
    """Return where the player publishes each topic that it plays."""
    words = plan.player_arguments
    topics = words[words.index('--topics') + 1 : words.index('--remap')]
    rules = dict(rule.split(':=') for rule in words[words.index('--remap') + 1 :])
    return {topic: rules[topic] for topic in topics}


def model_of(plan):
    return read_settings(plan.parameters)['model_file']


def test_it_starts_from_a_copy_of_a_model_that_is_in_use(plan, robots, tmp_path):
    lock = model_lock.claim(robots)
    before = contents(tmp_path / 'home')
    copy = model_of(plan())
    os.close(lock)
    assert contents(tmp_path / 'scratch')[tmp_path / copy] == b'taught'
    assert contents(tmp_path / 'home') == before


def test_a_new_model_file_starts_as_the_robots_and_is_then_carried_on_with(plan, tmp_path):
    own = tmp_path / 'home' / 'tests' / 'learner.npz'
    assert model_of(plan(model_file='~/tests/{node}.npz')) == str(own)
    assert contents(own.parent) == {own: b'taught'}
    own.write_bytes(b'taught more')
    assert f'Carrying on with {own}.' in plan(model_file=str(own)).notes
    assert own.read_bytes() == b'taught more'


@pytest.mark.parametrize('model_file', ['', '~/absent/model.npz'])
def test_without_a_model_it_starts_empty_unless_frozen(plan, model_file, tmp_path):
    made = plan({'model_file': model_file})
    assert not os.path.exists(model_of(made))
    assert not (tmp_path / 'home' / 'absent').exists()
    assert 'Starting an empty one.' in made.notes[-1]
    with pytest.raises(RobotLearningError, match='A frozen learner needs one'):
        plan({'model_file': model_file}, frozen=True)


def test_the_settings_are_those_of_the_robots_node_but_unshared(plan, robots, tmp_path):
    settings = {'model_file': str(robots), 'learning': True, 'options': {'share': '/fleet'}}
    config = write_config(tmp_path / 'named.yaml', '/rover/learner', label_timeout=1e-5, **settings)
    made = plan(config=config, frozen=True, others=['/rover/learner'])
    ours = read_config(made.parameters, f'{made.namespace}/learner').values()
    theirs = read_config(config, '/rover/learner').values()
    changed = {name: value for name, value in ours.items() if value != theirs[name]}
    assert changed == {'model_file': model_of(made), 'learning': False, 'options.share': ''}


def test_only_what_the_config_reads_is_played_and_only_to_the_test_learner(plan):
    made = plan()
    assert made.namespace == '/rover'
    assert list(played(made)) == ['/rover/sensor', '/rover/terrain']
    assert made.remappings == played(made)
    assert not set(played(made).values()) & {*played(made), *played(plan()).values()}


def test_service_events_which_the_player_cannot_leave_out_stay_private(plan, tmp_path):
    events = '/rover/learner/reset/_service_event'
    bag = write_bag(tmp_path / 'events', counting(1, '/rover/sensor') + counting(1, events))
    assert plan(bag=bag).player_arguments[-1].startswith(f'{events}:=/replay_')


def test_every_kind_of_source_is_played_and_none_is_heard_live(plan, tmp_path):
    names = ['/a', '/rover/b', '/rover/learner/c', '/rover/joy', '/rover/odom', '/clock']
    bag = write_bag(tmp_path / 'many', [counting(1, name)[0] for name in names])
    options = {'sources': ['x:=/a.data'], 'joy_buttons': ['tile=0'], 'odometry': 'odom'}
    settings = {'inputs': ['x'], 'targets': ['b.data'], 'learn_when': '~/c.data'}
    made = plan({**settings, 'options': options}, bag=bag, use_sim_time=True)
    assert list(played(made)) == names
    assert set(made.remappings) == {*names, '/rover/terrain'}
    assert 'has no topic /rover/terrain' in made.notes[0]


@pytest.mark.parametrize('label', ['~/teach.data', '/rover/learner/bayes/label.data'])
def test_its_own_topics_stay_out_even_if_the_config_reads_them(plan, label):
    made = plan({'label': label})
    assert list(played(made)) == list(made.remappings) == ['/rover/sensor']
    assert "the learner's own topic" in made.notes[0]


@pytest.mark.parametrize('cause', [{'others': ['/arm/learner']}, {'aside': True}])
def test_aside_it_hears_the_player_and_shares_no_topic_with_the_robot(plan, cause):
    made = plan({'label': '/rover/terrain.data'}, **cause)
    prefix = made.namespace.removesuffix('/rover')
    assert made.remappings == {
        f'{prefix}/rover/sensor': played(made)['/rover/sensor'],
        '/rover/terrain': played(made)['/rover/terrain'],
        '/diagnostics': f'{prefix}/diagnostics',
    }
    assert f'moves aside, to {prefix}/rover/learner.' in made.notes[-1]


def test_a_refusal_names_its_cause_and_makes_no_model_file(plan, tmp_path):
    mixed = write_config(tmp_path / 'mixed.yaml', models=['mlp'], mlp={'hidden': [8, 4.0]})
    for request, cause in (
        ({'bag': tmp_path / 'absent'}, 'Cannot read the bag .*absent'),
        ({'bag': mixed}, 'holds no topics'),
        ({'node': '/learner'}, 'has no topic /sensor.*/rover/sensor'),
        ({'settings': {'inputs': ['sensor.position', 'imu.x']}}, 'has no topic /rover/imu'),
        ({'settings': {'modles': ['gmm']}}, "Unknown setting 'modles'"),
        ({'settings': {'model_file': str(tmp_path)}}, 'Cannot read the model'),
        ({'config': mixed}, 'The node will refuse'),
    ):
        with pytest.raises(RobotLearningError, match=cause):
            plan(model_file=str(tmp_path / 'new.npz'), **request)
    assert not (tmp_path / 'new.npz').exists()


def test_a_config_is_a_path_or_a_shipped_name():
    terrain = ROOT / 'config' / 'terrain.yaml'
    for given in ('terrain', 'terrain.yaml', str(terrain)):
        assert find_config(given, terrain.parent) == terrain
    with pytest.raises(RobotLearningError, match=r"no config 'absent'.*terrain"):
        find_config('absent', terrain.parent)


@pytest.fixture
def lookout():
    lookout = Lookout()
    yield lookout
    lookout.close()


def test_a_node_that_obeys_mapped_is_in_the_way_and_a_tool_is_not(ros, lookout):
    for name, output in [('_echo', 'mapped'), ('plot', 'confidence'), ('wheels', 'mapped')]:
        ros.make_node(name).create_subscription(
            Float64, f'learner/bayes/{output}', lambda _: None, 1
        )
    found = ros.wait_for(lambda: lookout.in_the_way(f'{ros.namespace}/learner'))
    assert found == [f'{ros.namespace}/wheels']


@pytest.mark.slow
def test_a_real_learner_follows_the_plan_beside_the_robots(ros, learner, lookout, tmp_path):
    settings = {'model_file': str(learner.model_file), 'options.share': 'fleet'}
    node = f'{ros.namespace}/learner'
    learner.start({**CLASSIFIER, **settings})
    Sensor(learner).teach('tile', 'sand')
    learner.saved()
    ros.wait_for(lambda: node in lookout.learners('/another'))

    config = write_config(tmp_path / 'config.yaml', node, **settings)
    request = Request(config, write_drive(tmp_path / 'drive', ros.namespace), node, frozen=True)
    made = ReplayPlan(request, tmp_path, lambda node: [node])
    rules = {'__ns': made.namespace, **made.remappings}
    arguments = [word for rule in rules.items() for word in ('-r', ':='.join(rule))]
    script = ROOT / 'scripts' / 'learner'
    ros.run(sys.executable, script, '--ros-args', '--params-file', made.parameters, *arguments)
    test = LearnerRig(ros, None, made.node)
    test.make_clients()
    lookout.watch(made.node)
    labels = test.listen(String, 'bayes/label')
    with pytest.raises(RobotLearningError, match='no row of the bag'):
        lookout.require_rows()
    test.metrics()
    Sensor(test, played(made)[f'{ros.namespace}/sensor']).drive('sand')
    ros.wait_for(lambda: labels and labels[-1].data == 'sand')
    lookout.require_rows()

    topics = [name for name, _ in ros.node.get_topic_names_and_types()]
    own = {t[len(node) :].split('/')[1] for t in topics if t.startswith(f'{node}/')}
    assert {'forget', 'drop_peer'} < own <= {*OWN_TOPICS, 'bayes'}

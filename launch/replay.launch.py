"""A test learner fed by `ros2 bag play`. It works on a copy of the model, on private topics."""

import atexit
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import FindExecutable, LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from launch import Action, LaunchContext, LaunchDescription
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.launching import LEARNER_ARGUMENTS, RESPAWN_SECONDS, find_config
from robot_learning.nodes.lookout import Lookout
from robot_learning.nodes.replay_plan import ReplayPlan, Request

SHIPPED = Path(__file__).parents[1] / 'config'
SECONDS_TO_FINISH = 2.0
ARGUMENTS = {
    **LEARNER_ARGUMENTS,
    'bag': (None, 'Path of the recording.'),
    'rate': ('1.0', 'Speed of playback.'),
    'delay': ('5.0', 'Seconds for the learner to start and subscribe before playback.'),
    'model_file': ('', "Where to keep what is learned. A new file starts as the robot's model."),
    'frozen': ('false', 'Predict and score, but learn nothing.'),
    'aside': ('false', 'Publish under a private name even if no other learner is found.'),
}


class Ending:
    """Ends the launch with either process. Only an exception gives it a status other than 0."""

    def __init__(self, lookout: Lookout, respawn: bool) -> None:
        self._lookout, self._respawn, self._failure = lookout, respawn, ''

    def learner_exited(self, event: ProcessExited, context: LaunchContext) -> None:
        # Ctrl-C kills a learner that is still importing.
        if context.is_shutdown and event.returncode in (0, -signal.SIGINT):
            return
        self._failure = f'The learner ended with status {event.returncode}. See above.'
        if context.is_shutdown or not self._respawn:
            raise RobotLearningError(self._failure)

    def player_exited(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if event.returncode:
            raise RobotLearningError(f'The player ended with status {event.returncode}. See above.')
        return [TimerAction(period=SECONDS_TO_FINISH, actions=[OpaqueFunction(function=self._end)])]

    def _end(self, context: LaunchContext) -> list[Action]:
        if self._failure:
            raise RobotLearningError(self._failure)
        self._lookout.require_rows()
        return [Shutdown(reason='bag ended')]


def replay(context: LaunchContext) -> list[Action]:
    def is_on(argument: str) -> bool:
        return IfCondition(LaunchConfiguration(argument)).evaluate(context)

    given = context.launch_configurations
    namespace = prefix_namespace(given.get('ros_namespace'), given['namespace'])
    request = Request(
        config=find_config(given['config'], SHIPPED),
        bag=Path(given['bag']).expanduser(),
        node=f'{make_namespace_absolute(namespace).rstrip("/")}/{given["name"]}',
        model_file=given['model_file'],
        frozen=is_on('frozen'),
        aside=is_on('aside'),
        use_sim_time=is_on('use_sim_time'),
    )
    scratch, lookout = TemporaryDirectory(prefix='robot_learning_'), Lookout()
    # The learner saves after the launch's own shutdown event.
    atexit.register(scratch.cleanup)
    atexit.register(lookout.close)
    plan = ReplayPlan(request, Path(scratch.name), lookout.in_the_way)
    lookout.watch(plan.node)
    ending = Ending(lookout, is_on('respawn'))
    pace = ['--rate', given['rate'], '--delay', given['delay']]
    return [
        *(LogInfo(msg=note) for note in plan.notes),
        ExecuteProcess(
            cmd=[FindExecutable(name='ros2'), 'bag', 'play', *plan.player_arguments, *pace],
            name='player',
            output='screen',
            on_exit=ending.player_exited,
        ),
        Node(
            package='robot_learning',
            executable='lifecycle_learner' if is_on('lifecycle') else 'learner',
            name=given['name'],
            namespace=plan.namespace,
            parameters=[plan.parameters],
            remappings=list(plan.remappings.items()),
            ros_arguments=['--log-level', given['log_level']],
            respawn=is_on('respawn'),
            respawn_delay=RESPAWN_SECONDS,
            output='screen',
            on_exit=ending.learner_exited,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=replay),
        ]
    )

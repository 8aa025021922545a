"""The learner, configured by one parameter file."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

SHIPPED = Path(__file__).parents[1] / 'config'
RESPAWN_SECONDS = 2.0
OPTIONAL_ARGUMENTS = {
    'namespace': ('', 'ROS namespace.'),
    'name': ('learner', "The node's name."),
    'model_file': ('', 'Where the model is kept, if not where the config says.'),
    'use_sim_time': ('false', 'Follow /clock.'),
    'log_level': ('info', 'debug, info, warn, error or fatal.'),
    'respawn': ('false', 'Start the node again when it dies.'),
    'lifecycle': ('false', 'Start lifecycle_learner, unconfigured.'),
}


def find_config(given: str) -> Path:
    for path in (Path(given).expanduser(), SHIPPED / given, SHIPPED / f'{given}.yaml'):
        if path.is_file():
            return path
    names = ', '.join(sorted(path.stem for path in SHIPPED.glob('*.yaml')))
    raise FileNotFoundError(f'There is no config {given!r}. Give a path, or one of: {names}.')


def learner(context: LaunchContext) -> list[Node]:
    def is_on(argument: str) -> bool:
        return IfCondition(LaunchConfiguration(argument)).evaluate(context)

    given = context.launch_configurations
    parameters = {'use_sim_time': LaunchConfiguration('use_sim_time')}
    if given['model_file']:
        parameters['model_file'] = ParameterValue(LaunchConfiguration('model_file'), value_type=str)
    config = find_config(given['config'])
    return [
        Node(
            package='robot_learning',
            executable='lifecycle_learner' if is_on('lifecycle') else 'learner',
            name=given['name'],
            namespace=given['namespace'],
            ros_arguments=['--params-file', str(config), '--log-level', given['log_level']],
            parameters=[parameters],
            respawn=is_on('respawn'),
            respawn_delay=RESPAWN_SECONDS,
            output='screen',
        )
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                'config',
                description="Path of the learner's parameter file, or a shipped one's name.",
            ),
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in OPTIONAL_ARGUMENTS.items()
            ),
            OpaqueFunction(function=learner),
        ]
    )

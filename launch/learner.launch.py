"""The learner, configured by one parameter file."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from robot_learning.nodes.launching import LEARNER_ARGUMENTS, RESPAWN_SECONDS, find_config

SHIPPED = Path(__file__).parents[1] / 'config'
CAMERA = 'camera/image_raw'


def learner(context: LaunchContext) -> list[Node]:
    def is_on(argument: str) -> bool:
        return IfCondition(LaunchConfiguration(argument)).evaluate(context)

    given = context.launch_configurations
    parameters = {'use_sim_time': LaunchConfiguration('use_sim_time')}
    if given['model_file']:
        parameters['model_file'] = ParameterValue(LaunchConfiguration('model_file'), value_type=str)
    config = find_config(given['config'], SHIPPED)
    return [
        Node(
            package='robot_learning',
            executable='lifecycle_learner' if is_on('lifecycle') else 'learner',
            name=given['name'],
            namespace=given['namespace'],
            ros_arguments=['--params-file', str(config), '--log-level', given['log_level']],
            parameters=[parameters],
            remappings=[(CAMERA, given['camera'])] if given['camera'] else [],
            respawn=is_on('respawn'),
            respawn_delay=RESPAWN_SECONDS,
            output='screen',
        )
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in LEARNER_ARGUMENTS.items()
            ),
            DeclareLaunchArgument(
                'camera', default_value='', description=f'A topic to read in place of {CAMERA}.'
            ),
            OpaqueFunction(function=learner),
        ]
    )

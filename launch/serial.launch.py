"""A serial sensor, and a learner beside it if a config is given."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Condition, LaunchContext, LaunchDescription
from robot_learning.nodes.launching import RESPAWN_SECONDS

HERE = Path(__file__).parent


def sensor(context: LaunchContext) -> list[Node]:
    names = [name.strip() for name in context.launch_configurations['names'].split(',')]
    log_level = LaunchConfiguration('log_level', default='info')
    return [
        Node(
            package='robot_learning',
            executable='serial_sensor',
            namespace=LaunchConfiguration('namespace'),
            parameters=[
                {
                    'port': ParameterValue(LaunchConfiguration('port'), value_type=str),
                    'baud_rate': LaunchConfiguration('baud_rate'),
                }
            ],
            # Quoted here, because launch writes `y` bare and ROS then reads it as true.
            ros_arguments=['-p', f'names:={names}', '--log-level', log_level],
            respawn=LaunchConfiguration('respawn', default='false'),
            respawn_delay=RESPAWN_SECONDS,
            output='screen',
        )
    ]


def has_config(context: LaunchContext) -> bool:
    return bool(context.launch_configurations['config'])


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument('port', description='Path of the serial device.'),
            DeclareLaunchArgument('baud_rate', default_value='115200', description='Bits/s.'),
            DeclareLaunchArgument(
                'names', default_value='', description='Names for bare numbers, such as x,y,z.'
            ),
            DeclareLaunchArgument(
                'config',
                default_value='',
                description="Path of a learner's parameter file, or a shipped one's name.",
            ),
            DeclareLaunchArgument('namespace', default_value='', description='ROS namespace.'),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(HERE / 'learner.launch.py')),
                launch_arguments={'config': LaunchConfiguration('config')}.items(),
                condition=Condition(predicate=has_config),
            ),
            OpaqueFunction(function=sensor),
        ]
    )

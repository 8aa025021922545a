"""A serial sensor, and a learner beside it if a config is given."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

HERE = Path(__file__).parent


def nodes(context: LaunchContext) -> list[Node | IncludeLaunchDescription]:
    names, config = (LaunchConfiguration(name).perform(context) for name in ('names', 'config'))
    sensor = Node(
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
        ros_arguments=['-p', f'names:={[name.strip() for name in names.split(",")]}'],
        output='screen',
    )
    learner = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(HERE / 'learner.launch.py')),
        launch_arguments={'config': config}.items(),
    )
    return [sensor, learner] if config else [sensor]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument('port', description='Path of the serial device.'),
            DeclareLaunchArgument('baud_rate', default_value='115200', description='Bits/s.'),
            DeclareLaunchArgument(
                'names', default_value='', description='Names for bare numbers, such as x,y,z.'
            ),
            DeclareLaunchArgument(
                'config', default_value='', description="Path of a learner's parameter file."
            ),
            DeclareLaunchArgument('namespace', default_value='', description='ROS namespace.'),
            OpaqueFunction(function=nodes),
        ]
    )

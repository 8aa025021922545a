"""The learner, configured by one parameter file."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument('config', description="Path of the learner's parameter file."),
            DeclareLaunchArgument('namespace', default_value='', description='ROS namespace.'),
            DeclareLaunchArgument(
                'use_sim_time', default_value='false', description='Follow /clock.'
            ),
            Node(
                package='robot_learning',
                executable='learner',
                namespace=LaunchConfiguration('namespace'),
                # Under `parameters`, a wrong path would only be a warning.
                ros_arguments=['--params-file', LaunchConfiguration('config')],
                parameters=[{'use_sim_time': LaunchConfiguration('use_sim_time')}],
                output='screen',
            ),
        ]
    )

"""The learner and a simulated robot that obeys it, visible on this machine only."""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, SetEnvironmentVariable
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

HERE = Path(__file__).parent


def generate_launch_description() -> LaunchDescription:
    loopback = SetEnvironmentVariable('ROS_AUTOMATIC_DISCOVERY_RANGE', 'LOCALHOST')
    if os.environ.get('ROS_DISTRO') == 'humble':
        loopback = SetEnvironmentVariable('ROS_LOCALHOST_ONLY', '1')
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                'config',
                default_value=str(HERE.parent / 'config' / 'demo.yaml'),
                description="Path of the learner's parameter file, or a shipped one's name.",
            ),
            loopback,
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(HERE / 'learner.launch.py')),
                launch_arguments={'config': LaunchConfiguration('config')}.items(),
            ),
            Node(
                package='robot_learning',
                executable='simulated_sensor',
                namespace=LaunchConfiguration('namespace'),
                remappings=[
                    ('throttle', [LaunchConfiguration('name'), '/bayes/mapped']),
                    ('throttle_ahead', 'eyes/ahead/mapped'),
                ],
                ros_arguments=['--log-level', LaunchConfiguration('log_level')],
                respawn=LaunchConfiguration('respawn'),
                output='screen',
            ),
        ]
    )

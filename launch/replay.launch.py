"""The learner beside `ros2 bag play`. It stops, and saves its model, when the bag ends."""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    Shutdown,
    TimerAction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription

HERE = Path(__file__).parent
SECONDS_TO_FINISH = 2.0


def generate_launch_description() -> LaunchDescription:
    bag, rate, delay = map(LaunchConfiguration, ('bag', 'rate', 'delay'))
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                'config',
                description="Path of the learner's parameter file, or a shipped one's name.",
            ),
            DeclareLaunchArgument('bag', description='Path of the recording.'),
            DeclareLaunchArgument('rate', default_value='1.0', description='Speed of playback.'),
            DeclareLaunchArgument(
                'delay',
                default_value='5.0',
                description='Seconds for the learner to start and subscribe before playback.',
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(HERE / 'learner.launch.py')),
                launch_arguments={'config': LaunchConfiguration('config')}.items(),
            ),
            ExecuteProcess(
                cmd=['ros2', 'bag', 'play', bag, '--rate', rate, '--delay', delay],
                output='screen',
                on_exit=[
                    TimerAction(period=SECONDS_TO_FINISH, actions=[Shutdown(reason='bag ended')])
                ],
            ),
        ]
    )

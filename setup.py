from glob import glob

from setuptools import find_packages, setup

PACKAGE = 'robot_learning'

setup(
    name=PACKAGE,
    version='0.1.0',
    description='Online learning for ROS 2 robots, live on topics and from recordings.',
    maintainer='Robotlearning maintainers',
    maintainer_email='maintainers@users.noreply.robotlearning.example',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=find_packages(include=[PACKAGE, f'{PACKAGE}.*']),
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{PACKAGE}']),
        (f'share/{PACKAGE}', ['package.xml']),
        (f'share/{PACKAGE}/config', glob('config/*.yaml')),
        (f'share/{PACKAGE}/launch', glob('launch/*.launch.py')),
        # `ros2 run` looks here, and pip ignores the `install_scripts` that would lead here.
        (f'lib/{PACKAGE}', glob('scripts/*')),
    ],
    entry_points={'console_scripts': ['robot-learning = robot_learning.cli.main:main']},
    install_requires=[
        'numpy>=1.21',
        'scipy>=1.8',
        'pyyaml',
        'pyserial>=3.5',
        'rosbags>=0.11',
        'lz4',
        'zstandard',
        'tqdm',
        'matplotlib',
    ],
    extras_require={
        # Community wheels of ROS 2 Kilted, for x86-64 Linux without a ROS distribution.
        'ros': [
            'ros-rclpy[fastrtps]==9.1.2',
            'ros-diagnostic-msgs==5.5.1',
            'ros-nav-msgs==5.5.1',
            'ros-sensor-msgs==5.5.1',
            'ros-std-msgs==5.5.1',
            'ros-std-srvs==5.5.1',
        ],
        'test': [
            'hypothesis',
            'mcap',
            'mypy>=2.5,<2.6',
            'pytest',
            'pytest-xdist',
            'ruff>=0.17,<0.18',
            'scikit-learn',
            'types-pyserial',
            'types-PyYAML',
            'types-tqdm',
        ],
        'benchmark': ['river', 'scikit-learn', 'vowpalwabbit'],
    },
)

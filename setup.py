from glob import glob

from setuptools import find_packages, setup

PACKAGE = 'robot_learning'
COMMON_INTERFACES = (
    'diagnostic-msgs',
    'geometry-msgs',
    'nav-msgs',
    'sensor-msgs',
    'std-msgs',
    'std-srvs',
    'visualization-msgs',
)


def ros_wheels(prefix: str, *, rclpy: str, lifecycle: str, interfaces: str) -> list[str]:
    """Return the community wheels of one distribution, for x86-64 Linux without ROS."""
    return [
        f'{prefix}-rclpy[fastrtps]=={rclpy}',
        f'{prefix}-lifecycle-msgs=={lifecycle}',
        *(f'{prefix}-{name}=={interfaces}' for name in COMMON_INTERFACES),
    ]


setup(
    name=PACKAGE,
    version='0.2.0',
    description='Online learning for ROS 2 robots, live on topics and from recordings.',
    maintainer='Robotlearning maintainers',
    maintainer_email='maintainers@users.noreply.robotlearning.example',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=find_packages(include=[PACKAGE, f'{PACKAGE}.*']),
    package_data={f'{PACKAGE}.nodes': ['*.xml']},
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
        'backports.zstd; python_version < "3.14"',
        'pandas>=1.3',
        'python-dateutil',
        'openpyxl',
        'tqdm',
        'matplotlib',
    ],
    extras_require={
        # Kilted and Jazzy. Their modules have the same names, so install only one.
        'ros': ros_wheels('ros', rclpy='9.1.2', lifecycle='2.3.0', interfaces='5.5.1'),
        'jazzy': ros_wheels('ros-jazzy', rclpy='7.1.6', lifecycle='2.0.3', interfaces='5.3.6'),
        'camera': [
            'onnxruntime>=1.16',
            'onnx>=1.14',
            'pillow>=9.1',
            'huggingface-hub',
            'safetensors',
        ],
        # Older versions unpickle what a file names.
        'parquet': ['pyarrow>=14.0.1'],
        'cluster': ['distributed>=2023.1'],
        'test': [
            'distributed>=2023.1',
            'hypothesis',
            'mcap',
            'mypy>=2.5,<2.6',
            'pyarrow>=14.0.1',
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

"""What the launch files share. Nothing here imports `launch`, which only a distribution has."""

from pathlib import Path

from robot_learning.errors import RobotLearningError

RESPAWN_SECONDS = 2.0
# Each with its default, if it has one, and its description.
LEARNER_ARGUMENTS = {
    'config': (None, "Path of the learner's parameter file, or a shipped one's name."),
    'namespace': ('', 'ROS namespace.'),
    'name': ('learner', "The node's name."),
    'model_file': ('', 'Where the model is kept, if not where the config says.'),
    'use_sim_time': ('false', 'Follow /clock.'),
    'log_level': ('info', 'debug, info, warn, error or fatal.'),
    'respawn': ('false', 'Start the node again when it dies.'),
    'lifecycle': ('false', 'Start lifecycle_learner, unconfigured.'),
}


def find_config(given: str, shipped: Path) -> Path:
    for path in (Path(given).expanduser(), shipped / given, shipped / f'{given}.yaml'):
        if path.is_file():
            return path
    names = ', '.join(sorted(path.stem for path in shipped.glob('*.yaml')))
    raise RobotLearningError(f'There is no config {given!r}. Give a path, or one of: {names}.')

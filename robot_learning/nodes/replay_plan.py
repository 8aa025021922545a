"""How `replay.launch.py` plays a bag to a learner without touching the robot.

The player is given only the topics that the config reads, and both ends remap those under a
prefix that nobody else knows. So where the bag goes never depends on who is found on the graph.
"""

import os
import shutil
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from robot_learning.config import Config
from robot_learning.config.config_file import read_config, read_settings
from robot_learning.config.config_text import as_yaml
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.messages.selectors import parse
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.topic_names import resolver
from robot_learning.replacing import blamed_on, replace_whole
from robot_learning.stream.selecting import wiring_for
from robot_learning.text import listed
from robot_learning.upkeep.model_keeper import model_path

# What a learner has below its name, besides its models. Any other `~/topic` is the user's.
OWN_TOPICS = (
    *('features', 'metrics', 'status', 'teaching', 'marker'),
    *('teach', 'mark', 'forget', 'rename', 'meant', 'drop_peer', 'admit_peer'),
)


@dataclass(frozen=True)
class Request:
    config: Path
    bag: Path
    # The full name of the robot's learner, which selects its settings, topics and model.
    node: str = '/learner'
    model_file: str = ''
    frozen: bool = False
    aside: bool = False
    use_sim_time: bool = False


class ReplayPlan:
    """Making one checks the request, and writes the learner's files into `scratch`.

    `look` names the nodes that are in the way. The learner is to start as `node`, with `remappings`
    and no file but `parameters`. `player_arguments` follow `ros2 bag play`. `notes` are for users.
    """

    def __init__(self, request: Request, scratch: Path, look: Callable[[str], list[str]]) -> None:
        self._request, self._config = request, _config_of(request)
        self._on_robot = resolver(request.node, {})
        self._prefix = prefix = f'/replay_{uuid.uuid4().hex[:8]}'
        self.notes: list[str] = []

        topics = _topics_read(self._config, request.use_sim_time)
        recorded = _topics_recorded(request.bag)
        played = self._playable(topics, recorded)
        # `--topics` does not hold back the hidden topics of services and actions.
        hidden = [topic for topic in recorded if '/_' in topic]
        self.player_arguments = [
            *(str(request.bag), '--topics', *played),
            *('--remap', *(f'{topic}:={prefix}{topic}' for topic in (*played, *hidden))),
        ]
        model = self._model(scratch)
        self.parameters = self._write_parameters(scratch / 'parameters.yaml', model)

        others = [] if request.aside else look(request.node)
        if request.aside or others:
            node, private = prefix + request.node, [*topics, '/diagnostics']
            cause = f'{listed(others)} is running, so the' if others else 'The'
            self.notes.append(f'{cause} test learner moves aside, to {node}.')
        else:
            node, private = request.node, [topic for topic in topics if not self._is_own(topic)]
        here = resolver(node, {})
        self.node, self.namespace = node, node.rpartition('/')[0] or '/'
        self.remappings = {here(topic): prefix + self._on_robot(topic) for topic in private}

    def _is_own(self, topic: str) -> bool:
        names = [*OWN_TOPICS, *self._config.options.models]
        below = tuple(f'{self._request.node}/{name}/' for name in names)
        return f'{self._on_robot(topic)}/'.startswith(below)

    def _playable(self, topics: Mapping[str, bool], recorded: list[str]) -> list[str]:
        bag, played = self._request.bag, list[str]()
        for topic, required in topics.items():
            name = self._on_robot(topic)
            if self._is_own(topic):
                problem = f"{name} is the learner's own topic, so it is not played."
            elif name not in recorded:
                problem = f'{bag} has no topic {name}. {suggest(name, recorded)}'.strip()
            else:
                played.append(name)
                continue
            if required:
                raise RobotLearningError(f'{problem} The config cannot answer without it.')
            self.notes.append(problem)
        played = list(dict.fromkeys(played))
        self.notes.append(f'Playing {listed(played)} below {self._prefix}.')
        return played

    def _model(self, scratch: Path) -> Path:
        """Return the test learner's model file, which holds what it is to start from."""
        request = self._request
        robots = model_path(self._config.options.model_file, request.node)
        given = model_path(request.model_file, request.node)
        if given and os.path.exists(given):
            self.notes.append(f'Carrying on with {given}.')
            return given
        own = given or scratch / 'discarded_at_exit.npz'
        if robots and _copy(robots, own):
            start = f'Starting from a copy of {robots}.'
        else:
            start = f'There is no model at {robots}.' if robots else 'The config keeps no model.'
            if request.frozen:
                raise RobotLearningError(f'{start} A frozen learner needs one: give model_file.')
            start += ' Starting an empty one.'
        end = f'Saving to {own}.' if given else 'Without model_file, nothing is kept.'
        self.notes.append(f'{start} {end}')
        return own

    def _write_parameters(self, path: Path, model: Path) -> Path:
        """One section for any name: among several, ROS may prefer the robot's `model_file`."""
        request = self._request
        settings = read_settings(request.config, request.node)
        settings |= {'model_file': str(model), 'options.share': ''}
        settings['use_sim_time'] = request.use_sim_time
        if request.frozen:
            settings['learning'] = False
        lines = [f'    {as_yaml(name)}: {as_yaml(value)}' for name, value in settings.items()]
        with blamed_on(path):
            path.write_text('\n'.join(['/**:', '  ros__parameters:', *lines, '']), encoding='utf-8')
        return path


def _config_of(request: Request) -> Config:
    config = read_config(request.config, request.node)
    # The test learner reads a clean copy, and must not pass a file that the robot's would refuse.
    of_settings = Config(config.given).warnings
    if of_file := [warning for warning in config.warnings if warning not in of_settings]:
        raise RobotLearningError(' '.join(of_file))
    return config


def _topics_read(config: Config, use_sim_time: bool) -> dict[str, bool]:
    """Return the topics as the config writes them, each with whether an answer needs it."""
    wiring, options = wiring_for(config, ()), config.options
    needed = filter(None, (*wiring.inputs, wiring.episode))
    required = {parse(text).topic for each in needed for text in wiring.read_for(each)}
    topics = [
        *(parse(text).topic for text in wiring.selectors),
        options.joy_topic if options.joy_buttons else '',
        options.odometry,
        '/clock' if use_sim_time else '',
    ]
    return {topic: topic in required for topic in topics if topic}


def _topics_recorded(bag: Path) -> list[str]:
    try:
        return sorted({channel.topic for channel in BagFiles(bag).channels})
    except OSError as error:
        raise RobotLearningError(f'Cannot read the bag {bag}: {error.strerror}.') from error


def _copy(model: Path, destination: Path) -> bool:
    """Return False if there is no model. No lock is needed: a save replaces the file whole."""
    try:
        source = model.open('rb')
    except FileNotFoundError:
        return False
    except OSError as error:
        raise RobotLearningError(f'Cannot read the model {model}: {error.strerror}.') from error
    with source, blamed_on(destination), replace_whole(destination) as copy:
        shutil.copyfileobj(source, copy)
    return True

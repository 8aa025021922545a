"""`robot-learning teach`."""

import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from robot_learning.cli.console import Console, require_teachable
from robot_learning.cli.live import add_node_argument, require_ros
from robot_learning.cli.terminal import full_screen
from robot_learning.errors import RobotLearningError
from robot_learning.settings import Number

if TYPE_CHECKING:
    from robot_learning.nodes.remote import RemoteLearner

DURATION = Number(1, 'seconds to teach it for, without a console', above=0)
# A stretch fails if the learner has not held its label for this long.
INTERRUPTION_SECONDS = 5.0
# How long samples may take to show in the counts, beyond `label_delay`.
COUNTING_SECONDS = 2.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('label', nargs='?', metavar='CLASS', help='the class to begin with')
    parser.add_argument('--for', dest='seconds', metavar='SECONDS', help=DURATION.help)
    add_node_argument(parser)


def run(arguments: Namespace) -> None:
    seconds = None if arguments.seconds is None else DURATION.check('--for', arguments.seconds)
    if seconds and arguments.label is None:
        raise RobotLearningError('--for needs a class, as in: teach gravel --for 30')
    if not seconds and not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise RobotLearningError(
            'The console needs a terminal; over ssh, use `ssh -t`. '
            'From a script, write: teach gravel --for 30'
        )
    require_ros()
    from robot_learning.nodes.remote import connected

    # Leaving by an exception ends the label at once. Under nohup the signal stays ignored.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda number, frame: sys.exit(128 + number))
    with connected(arguments.node) as learner:
        if seconds:
            print(_teach_stretch(learner, arguments.label.strip(), seconds))
        else:
            _run_console(learner, arguments.label)


def _run_console(learner: 'RemoteLearner', first_label: str | None) -> None:
    console = Console(learner)
    if first_label is not None:
        console.teach(first_label.strip())
    with full_screen() as terminal, suppress(EOFError):
        while not console.finished:
            terminal.show(console.screen(*terminal.size))
            learner.spin()
            for key in terminal.typed():
                console.press(key)


def _teach_stretch(learner: 'RemoteLearner', label: str, seconds: float) -> str:
    def samples() -> int:
        return learner.facts['classes'].get(learner.class_named(label), {'samples': 0})['samples']

    require_teachable(learner, label)
    if not learner.facts['learning']:
        raise RobotLearningError(
            f'{learner.name} is frozen. Run: ros2 param set {learner.name} learning true'
        )
    before, held_before = samples(), _held_back(learner, label)
    learner.teach(label)
    learner.require(lambda: learner.facts['teaching'] == label)
    _hold(learner, label, seconds)
    learner.stop_teaching()
    patience = learner.facts['label_delay'] + COUNTING_SECONDS
    has_learned = learner.wait(lambda: samples() > before, patience)
    held, note = _held_back(learner, label), ''
    if held and held != held_before:
        note = f' {held["text"]}'
    if not has_learned:
        statuses = learner.facts['diagnostics'].values()
        troubles = [status['message'] for status in statuses if status['level'] != 'OK']
        doubt = 'Is the stretch longer than a window, and the gate open?'
        cause = note.strip() or '; '.join(troubles) or doubt
        raise RobotLearningError(f'{learner.name} learned nothing of {label!r}. {cause}')
    label = learner.class_named(label)
    total = learner.facts['classes'][label]['seconds']
    count = samples() - before
    return f'Taught {label} for {seconds:g} s: {count:,} samples, {total:.0f} s in all.{note}'


def _held_back(learner: 'RemoteLearner', label: str) -> dict[str, Any] | None:
    wanted = 'class', learner.class_named(label)
    held = (each for each in learner.facts['held_back'] if (each['kind'], each['name']) == wanted)
    return next(held, None)


def _hold(learner: 'RemoteLearner', label: str, seconds: float) -> None:
    start = confirmed_at = time.monotonic()
    while (now := time.monotonic()) - start < seconds:
        learner.spin()
        if learner.facts['teaching'] == label:
            confirmed_at = learner.heard_at
        if now - confirmed_at > INTERRUPTION_SECONDS:
            held = max(confirmed_at - start, 0)
            raise RobotLearningError(
                f'{learner.name} stopped learning {label!r} after {held:.0f} s. '
                'It was stopped, frozen or given another label, or the link is down.'
            )

"""`robot-learning replay`."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.output_file import reserved
from robot_learning.cli.summary import describe_run
from robot_learning.config.config_file import read_config
from robot_learning.errors import RobotLearningError
from robot_learning.offline.predictions import writing
from robot_learning.offline.replay import Replay
from robot_learning.pipeline import Pipeline


def add_arguments(parser: ArgumentParser) -> None:
    common.add_config_and_recordings(parser)
    add, path = parser.add_argument, common.user_path
    add('--load', type=path, metavar='MODEL', help='start from this model')
    add('--save', type=path, metavar='MODEL', help='save the model at the end')
    add('--frozen', action='store_true', help='predict and score, but learn nothing')
    add('--out', type=path, metavar='FILE.csv', help='write the predictions; a bare name is a bag')
    add('--report', type=path, metavar='FILE.html', help='write a page of figures about the run')
    add('--json', action='store_true', help='print the summary as JSON')


def run(arguments: Namespace) -> None:
    config = read_config(arguments.config, arguments.node, arguments.set)
    if arguments.frozen:
        config = config.changed({'learning': False})
    sources = [arguments.config, *arguments.recordings]
    outputs = [arguments.out, arguments.report]
    common.refuse_overwriting(outputs, [*sources, arguments.load, arguments.save])
    if arguments.report and arguments.report.suffix.lower() not in ('.html', '.htm'):
        raise RobotLearningError(f'--report {arguments.report}: end the name in .html.')
    if arguments.save:
        common.claim_model(arguments.save)
    loaded = Pipeline.load(arguments.load) if arguments.load else None
    recordings = common.open_recordings(arguments.recordings, arguments)
    replay = Replay(config, recordings, loaded, common.warn)
    with ExitStack() as stack:
        if arguments.report:
            from robot_learning import report

            write_report = stack.enter_context(reserved(arguments.report))
            trace = report.Trace(replay)
        summary = _play(replay, arguments)
        # The model comes first, so that trouble with the page cannot cost it.
        if arguments.save:
            replay.pipeline.save(arguments.save)
        if arguments.report:
            write_report(report.render(trace, summary, f'Replay of {arguments.config.name}'))
    learning = config.options.learning
    print(json.dumps(summary) if arguments.json else describe_run(summary, learning=learning))


def _play(replay: Replay, arguments: Namespace) -> dict[str, Any]:
    with ExitStack() as stack:
        if arguments.out:
            writer = writing(arguments.out, replay.pipeline, arguments.node)
            replay.observers.append(stack.enter_context(writer))
        return replay.run(stack.enter_context(common.progress_bar('replay')))

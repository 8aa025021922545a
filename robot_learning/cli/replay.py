"""`robot-learning replay`."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.output_file import (
    Deliveries,
    is_predictions,
    require_own,
    write_whole,
)
from robot_learning.cli.reading import Reading
from robot_learning.cli.summary import describe_run
from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import contents_of
from robot_learning.offline.predictions import PredictionWriter
from robot_learning.offline.replay import Replay
from robot_learning.offline.splitting import hold_out
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.label_check import require_same_labels
from robot_learning.upkeep.versions import Action


def add_arguments(parser: ArgumentParser) -> None:
    common.add_config_and_recordings(parser)
    common.add_stretch(parser)
    add, path = parser.add_argument, common.user_path
    share = common.number_that(lambda value: 0 < value < 1, 'between 0 and 1, such as 0.25')
    add(
        '--holdout', type=share, metavar='SHARE', help='teach the rest, and score this share frozen'
    )
    common.add_group(parser)
    add('--load', type=path, metavar='MODEL', help='start from this model')
    add('--save', type=path, metavar='MODEL', help='save the model at the end')
    add('--frozen', action='store_true', help='predict and score, but learn nothing')
    add('--out', type=path, metavar='FILE.csv', help='write the predictions; a bare name is a bag')
    add('--report', type=path, metavar='FILE.html', help='write a page of figures about the run')
    add('--json', action='store_true', help='print the summary as JSON')


def run(arguments: Namespace) -> None:
    config = common.config_for(arguments)
    learning = config.options.learning
    config = _for_this_run(config, arguments)
    _check_outputs(arguments)
    loaded = Pipeline.load(arguments.load) if arguments.load else None
    if loaded and (config.options.learning or arguments.save):
        require_same_labels(loaded.config, config, f'The model {arguments.load}', named=True)
    reading = Reading(arguments, arguments.recordings, columns=config.options.columns)
    config, recordings = reading.for_config(config, loaded)
    replay = Replay(config, recordings, loaded, common.warn)
    if arguments.report:
        from robot_learning import report

        trace = report.Trace(replay)
    with Deliveries() as deliveries, ExitStack() as stack:
        if arguments.out:
            writer = stack.enter_context(PredictionWriter(arguments.out, replay, arguments.node))
        summary = _play(replay, arguments)
        if arguments.out:
            # First, since a table that failed gives its room on the disk back.
            with deliveries.attempt():
                writer.finish()
        if arguments.save:
            with deliveries.attempt():
                # `--frozen` is for this run, and the model must not keep it.
                replay.pipeline.configure(replay.pipeline.config.changed({'learning': learning}))
                # A config that says nothing must not shrink the history of another's model.
                is_set = 'options.history_megabytes' in config.given
                megabytes = config.options.history_megabytes if is_set else None
                common.save_model(arguments.save, replay.pipeline, Action.SAVE, megabytes)
        if arguments.report:
            with deliveries.attempt():
                title = f'Replay of {arguments.config.name}'
                write_whole(arguments.report, report.render(trace, summary, title))
        print(json.dumps(summary) if arguments.json else describe_run(summary, replay.learning))


def _for_this_run(config: Config, arguments: Namespace) -> Config:
    if arguments.frozen:
        config = common.adjusted(config, {'learning': False})
    if arguments.holdout and not config.options.learning:
        raise RobotLearningError(
            '--holdout teaches first, so it cannot go with --frozen or `learning: false`. '
            'To score a saved model on the end of a recording, use --from.'
        )
    if arguments.group and not arguments.holdout:
        raise RobotLearningError('--group says what to hold out together. Add --holdout 0.25.')
    return config


def _check_outputs(arguments: Namespace) -> None:
    inputs = [arguments.config, arguments.labels, *arguments.recordings]
    common.refuse_overwriting(
        [arguments.out, arguments.report], [*inputs, arguments.load, arguments.save]
    )
    if arguments.out:
        require_own(arguments.out, is_predictions, 'table of predictions')
    if arguments.report:
        common.require_place_for_report(arguments.report)
    if arguments.save:
        common.require_place_for_model(arguments.save)


def _play(replay: Replay, arguments: Namespace) -> dict[str, Any]:
    with common.progress_bar('replay') as progress:
        if not arguments.holdout:
            return replay.evaluate(progress=progress, finish=bool(arguments.save))
        engine = replay.engine
        contents = contents_of(replay.recordings, engine.wiring(), engine.config.models[0])
        splits = hold_out(contents, arguments.holdout, arguments.group)
        summary = replay.evaluate_in_turns(splits, progress)
        summary['holdout']['share'] = arguments.holdout
        return summary

"""The recordings that a command's arguments name, with the labels that they are given."""

import math
import re
import shlex
from argparse import Namespace
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.output_file import is_predictions
from robot_learning.config import Config, flatten
from robot_learning.config.config_file import parse_assignment
from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.offline.excerpts import WHOLE_RECORDING, Excerpt, OneEpisode, units_of
from robot_learning.offline.hushing import hushed
from robot_learning.offline.labels import Labelled, Relabelled, short_names
from robot_learning.offline.labels_file import is_labels_file
from robot_learning.offline.labels_from_paths import (
    UnclearFoldersError,
    classes_by_folder,
    classes_by_pattern,
)
from robot_learning.offline.labels_matching import labels_files, stretches_for
from robot_learning.offline.labels_taught_live import TaughtLive, as_taught
from robot_learning.offline.own_truths import have_labels, have_truths, time_wiring
from robot_learning.offline.pictures import encode_ahead
from robot_learning.offline.proposing.roles import Roles
from robot_learning.pipeline import Pipeline
from robot_learning.recordings import Recording, open_recording
from robot_learning.recordings.bags.bag import Bag
from robot_learning.recordings.joined_tables import JoinedTables
from robot_learning.recordings.layout import Layout, parts_of
from robot_learning.recordings.opening import readable
from robot_learning.recordings.tables.table import Table
from robot_learning.stream.selecting import wiring_for
from robot_learning.text import listed
from robot_learning.upkeep.label_check import LABEL_SELECTOR

# Enough of a file for the header of a table of predictions.
START_BYTES = 2**16
# This many recordings are asked whether they have labels of their own.
MOST_ASKED = 8
_ANSWERS = re.compile(r'/.+/.+/prediction')


class Reading:
    """Labels come from a flag, or else from the recordings themselves, or else from their folders.

    The last `tests` recordings are those of `test_paths`. `columns` are a config's.
    """

    def __init__(
        self,
        arguments: Namespace,
        paths: Sequence[Path],
        test_paths: Sequence[Path] = (),
        *,
        columns: Sequence[str] = (),
        each_alone: bool = False,
    ) -> None:
        if arguments.end <= arguments.begin:
            raise RobotLearningError(
                f'--to {arguments.end:g} must be after --from {arguments.begin:g}.'
            )
        if arguments.labels and arguments.labels_from:
            raise RobotLearningError('Give --labels or --labels-from, not both.')
        self._arguments, self._given, self._each_alone = arguments, (paths, test_paths), each_alone
        self._tell = cache(common.tell)
        settings = flatten(dict(map(parse_assignment, arguments.set)))
        open_one = partial(
            open_recording,
            node=arguments.node,
            remaps=_remaps(arguments.remap),
            definitions=arguments.msg_dir,
            columns=Options.from_dotted(settings).columns or columns,
        )
        layouts = [
            Layout(each, open_one, self._is_other, join=arguments.join)
            for each in filter(None, (paths, test_paths))
        ]
        for layout in layouts:
            if not each_alone:
                layout.require_alike()
            for text in layout.notes:
                common.tell(text)
            for text in layout.warnings():
                common.warn(text)
        self._found = [each for layout in layouts for each in layout.recordings]
        self.tests = len(self._found) - len(layouts[0].recordings)
        self._taught = [as_taught(each, arguments.node) for each in self._found]
        self._paths = [each.path for each in self._found]
        self._flagged = self._labelled_by_flag()

    def for_config(
        self, config: Config, loaded: Pipeline | None = None
    ) -> tuple[Config, list[Recording]]:
        """Return the config as the labels need it, and the recordings."""
        if background := self._arguments.background:
            classifiers = [m for m in config.models if m.task == 'classify']
            unset = [m.name for m in classifiers if m.settings.get('background') == '']
            names = {f'{name}.background' for name in unset}.difference(config.given)
            config = common.adjusted(config, dict.fromkeys(sorted(names), background))
        labelled = self._flagged
        is_learned = any(m.label and m.label == config.labels[0] for m in config.models)
        names_clusters = config.labels and any(m.settings.get('named') for m in config.models)
        if not (is_learned or names_clusters):
            if labelled:
                raise RobotLearningError(
                    'No model of this config learns from `label`, so the labels would do nothing. '
                    'Leave out --labels and --labels-from.'
                )
        elif not labelled:
            known = list(loaded.classes[0]) if loaded and loaded.classes else []
            labelled = self._labelled_by_folder(partial(have_labels, config), known)
            # Clusters do without names, so a label that is only there for later is not missed.
            is_spare = not (labelled or is_learned) and config.labels == [LABEL_SELECTOR]
            if is_spare and not have_labels(config, self._taught):
                labelled = self._with_classes([''] * len(self._found))
        if labelled:
            # These times are exact, however late a person's labels come.
            config = common.adjusted(config, {'label_delay': 0})
        recordings = self._finished(labelled or self._taught)
        if not isinstance(self._found[0], Table):
            wiring = wiring_for(config.filled_from(loaded.config) if loaded else config, ())
            encode_ahead(recordings, wiring, common.progress_bar)
        return config, recordings

    def for_roles(
        self, given: Roles | None = None, settings: Mapping[str, Any] = MappingProxyType({})
    ) -> tuple[list[Recording], bool]:
        """Where there is no config yet: return the recordings, and whether they got labels."""
        roles, labelled = given or Roles(), self._flagged
        if roles.episode not in ('', WHOLE_RECORDING) and isinstance(self._found[0], Table):
            # Interleaved episodes would otherwise be taken for signals that take turns.
            wiring = replace(time_wiring(settings), inputs=['*'], episode=roles.episode)
            next(units_of(self._found[0].blocks(wiring), wiring))
        if not (labelled or roles.label or roles.targets or roles.unlabelled):
            labelled = self._labelled_by_folder(partial(have_truths, roles, settings))
        has_labels = labelled or (not roles.unlabelled and self._taught != self._found)
        return self._finished(labelled or self._taught), bool(has_labels)

    def _is_other(self, path: Path, opened: Recording | None) -> bool:
        if isinstance(opened, Bag):
            return _holds_only_answers(opened)
        if opened is not None:
            return isinstance(opened, Table) and is_labels_file(opened.names)
        labels = self._arguments.labels
        if labels and (fnmatch(path.name, labels.name) or path.name == labels.name):
            return True
        if path.suffix.lower() not in ('.csv', '.tsv'):
            return path.suffix.lower() == '.npz' and common.is_model(path)
        with readable(path), path.open('rb') as file:
            return is_predictions(file.read(START_BYTES).decode(errors='replace'))

    def _labelled_by_flag(self) -> list[Recording]:
        arguments, background = self._arguments, self._arguments.background
        if arguments.labels_from:
            return self._with_classes(classes_by_pattern(self._paths, arguments.labels_from))
        if not arguments.labels:
            return []
        parts = list(map(parts_of, self._found))
        files = labels_files(arguments.labels, (own[-1].parent for own in parts))
        stretches = stretches_for(parts, files)
        if bare := [str(path) for path, own in zip(self._paths, stretches) if not own]:
            text = f'{arguments.labels} has no line for {listed(bare)}.'
            if len(bare) == len(parts) and not background:
                raise RobotLearningError(text)
            common.warn(text + f' All of that counts as {background!r}.' * bool(background))
        # One that has no line keeps any labels of its own, unless there is a background.
        return [
            Labelled(each, own, background, on_clock=arguments.labels_on_clock)
            if own or background
            else taught
            for each, taught, own in zip(self._found, self._taught, stretches)
        ]

    def _labelled_by_folder(
        self, have_their_own: Callable[[Sequence[Recording]], bool], known: Collection[str] = ()
    ) -> list[Recording]:
        doubt, classes = '', list[str]()
        try:
            taught = len(self._paths) - self.tests
            classes = classes_by_folder(self._paths[:taught], self._given[0], known)
            if classes and self.tests:
                classes += classes_by_folder(self._paths[taught:], self._given[1], set(classes))
                classes += [''] * (len(self._paths) - len(classes))
        except UnclearFoldersError as error:
            doubt = str(error)
        # One recording speaks for its folder.
        kinds = Bag | Table | JoinedTables | TaughtLive
        some = {each.path.parent: each for each in self._taught if isinstance(each, kinds)}
        if not (classes or doubt) or have_their_own(list(some.values())[:MOST_ASKED]):
            return []
        if doubt:
            self._tell(f'warning: {doubt}')
            return []
        names = list(dict.fromkeys(filter(None, classes)))
        self._tell(f'The folders give the classes: {listed(names, 12)}.')
        if loose := [str(path) for path, name in zip(self._paths, classes) if not name]:
            self._tell(f'warning: These are in none of them, and have no label: {listed(loose)}.')
        return self._with_classes(classes)

    def _with_classes(self, classes: Sequence[str]) -> list[Recording]:
        return [Labelled(each, (), name) for each, name in zip(self._found, classes)]

    def _finished(self, recordings: Sequence[Recording]) -> list[Recording]:
        if rules := self._arguments.relabel:
            kept = self._arguments.background
            recordings = [Relabelled(each, [(kept, kept), *rules]) for each in recordings]
        begin, end = self._arguments.begin, self._arguments.end
        if begin or end < math.inf:
            cut = partial(Excerpt, begin=begin, end=end)
            recordings = list(map(cut, recordings))
        recordings = [
            each if _has_marker(found) else OneEpisode(each, name)
            for each, found, name in zip(recordings, self._found, short_names(self._paths))
        ]
        return recordings if self._each_alone else hushed(recordings, self._found)


def flags_to_repeat(arguments: Namespace) -> str:
    """Return those that a later command needs too, to read the recordings alike."""
    flags = {
        'labels': arguments.labels,
        'labels-from': arguments.labels_from and arguments.labels_from.pattern,
        'background': arguments.labels and arguments.background,
        'group': arguments.group and arguments.group.pattern,
        'from': arguments.begin and f'{arguments.begin:g}',
        'to': arguments.end < math.inf and f'{arguments.end:g}',
    }
    words = [word for name, own in flags.items() if own for word in (f'--{name}', str(own))]
    words += [word for rule in arguments.relabel for word in ('--relabel', '='.join(rule))]
    words += ['--labels-on-clock'] * arguments.labels_on_clock + ['--join'] * arguments.join
    return ''.join(f' {shlex.quote(word)}' for word in words)


def _remaps(rules: Sequence[str]) -> dict[str, str]:
    remaps = {}
    for rule in rules:
        source, _, destination = rule.partition(':=')
        if not source or not destination:
            raise RobotLearningError(f'--remap {rule!r} is not FROM:=TO, as in imu/data:=/imu.')
        remaps[source] = destination
    return remaps


def _holds_only_answers(bag: Bag) -> bool:
    """Whether it is what `--out` wrote, in which each topic is beside a model's `prediction`."""
    topics = {channel.topic for channel in bag.channels}
    models = tuple(own.removesuffix('prediction') for own in topics if _ANSWERS.fullmatch(own))
    return bool(models) and all(topic.startswith(models) for topic in topics)


def _has_marker(recording: Recording) -> bool:
    """Whether a column of its own has the name that otherwise stands for the whole recording."""
    return isinstance(recording, Table) and WHOLE_RECORDING in recording.names

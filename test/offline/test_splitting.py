from collections import Counter

import numpy as np
import pytest
from cli.table_making import drive, write_table

from robot_learning.config import Config
from robot_learning.offline.contents import contents_of
from robot_learning.offline.replay import Replay
from robot_learning.offline.splitting import Part, Split, hold_out, hold_out_ends, kinds_in, size_of
from robot_learning.offline.tuning.thinning import thinned
from robot_learning.recordings import open_recording

SETTINGS = {'inputs': ['shake'], 'label': 'surface', 'models': ['bayes']}


def replay_of(folder, tables, **changes):
    paths = [write_table(folder / f'{n}.csv', columns) for n, columns in enumerate(tables)]
    replay = Replay(Config({**SETTINGS, **changes}), list(map(open_recording, paths)))
    entry = replay.engine.config.models[0]
    return replay, contents_of(replay.recordings, replay.engine.wiring(), entry)


@pytest.mark.parametrize('seed', range(6))
def test_each_row_is_on_one_side_and_each_class_on_both(tmp_path, seed):
    random = np.random.default_rng(seed)
    tables = [
        drive(random.choice(['ice', 'sand', 'snow'], random.integers(1, 9)), each=12)
        for _ in range(random.integers(1, 4))
    ]
    replay, contents = replay_of(tmp_path, tables)
    split, scored = hold_out_ends(contents, 0.3), []
    replay.observers.append(lambda samples: scored.extend(name for (name,) in samples.labels))
    summary = replay.evaluate(split)
    everything = Counter(name for columns in tables for name in columns['surface'])
    taught = Counter(replay.pipeline.class_counts())
    assert taught + Counter(scored) == everything
    assert set(taught) == set(scored) == set(everything)
    assert (taught, Counter(scored)) == tuple(
        kinds_in(contents, s) for s in (split.taught, split.held)
    )
    assert summary['samples'] == pytest.approx(0.3 * everything.total(), abs=3)


def test_no_fault_is_taught(tmp_path):
    columns = {**drive(['ice'], each=1000), 'fault': np.arange(1000) // 100 == 5}
    _, contents = replay_of(tmp_path, [columns], label='', models=['gmm'], alarm_truth='fault')
    split = hold_out_ends(contents)
    assert (split.taught, split.held) == ([Part(0, [(0, 375)])], [Part(0, [(375, 1000)])])


def test_thinning_keeps_its_share_from_all_over_each_side_and_a_rare_class(tmp_path):
    rare = drive(['ice'], each=5000)
    rare['surface'][1110:1115] = rare['surface'][4110:4115] = ['sand'] * 5
    _, contents = replay_of(tmp_path, [drive(['ice'], each=3000), rare])
    split = Split('', [Part(0, [(0, 3000)]), Part(1, [(0, 3000)])], [Part(1, [(3000, 5000)])])
    thin = thinned(contents, split, 0.25, 100)
    assert (size_of(thin.taught), size_of(thin.held)) == pytest.approx((1600, 600), abs=100)
    for part in thin.taught:
        assert np.diff([0, *np.ravel(part.ranges), 3000]).max() <= 700
    assert all(3000 <= first < last <= 5000 for first, last in thin.held[0].ranges)
    assert kinds_in(contents, thin.taught)['sand'] == kinds_in(contents, thin.held)['sand'] == 5


@pytest.mark.parametrize('seed', range(6))
def test_whole_recordings_are_held_out_once_and_every_class_is_taught(tmp_path, seed):
    random, names = np.random.default_rng(seed), ['ice', 'sand', 'snow']
    mixed = [random.choice(names, random.integers(1, 3)) for _ in range(random.integers(6))]
    drives = [*([name] for name in sorted(names * 2)), *mixed]
    tables = [drive(own, each=random.integers(10, 20), seed=n) for n, own in enumerate(drives)]
    _, contents = replay_of(tmp_path, tables)
    splits = hold_out(contents)
    assert set(kinds_in(contents, splits[0].held)) == set(names)
    held = [part.recording for split in splits for part in split.held]
    assert len(held) == len(set(held)) >= len(tables) - 1
    for split in splits:
        assert sorted(part.recording for part in [*split.taught, *split.held]) == list(
            range(len(tables))
        )
        assert set(kinds_in(contents, split.taught)) == set(names)


def test_a_class_is_one_however_it_is_spelled(tmp_path):
    tables = [drive(['ice', 'snow'], seed=seed) for seed in range(2)]
    tables[1]['surface'] = [name.title() for name in tables[1]['surface']]
    assert hold_out(replay_of(tmp_path, tables)[1])[0].held == [Part(1, [(0, 80)])]


def test_recordings_with_a_fault_are_held_out_whole(tmp_path):
    faults = [np.arange(40) > first for first in (40, 20, 40, 40, 40)]
    tables = [{**drive(['ice'], seed=n), 'fault': own} for n, own in enumerate(faults)]
    _, contents = replay_of(tmp_path, tables, label='', models=['gmm'], alarm_truth='fault')
    assert [[part.recording for part in split.held] for split in hold_out(contents)] == [[1, 4]]

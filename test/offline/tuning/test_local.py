"""What becomes of the workers of `tune`, and of its result, when processes die."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from cli.table_making import drive, write_config, write_table

from robot_learning.config import Config
from robot_learning.offline.trial import LOST, Trial
from robot_learning.offline.tuning.local import ATTEMPTS, run_locally

ROOT = Path(__file__).parents[3]
pytestmark = pytest.mark.slow


@contextmanager
def tuning(folder, combinations, **streams):
    table = write_table(folder / 'drive.csv', drive(['ice', 'sand'] * 4))
    config = write_config(folder, inputs=['shake'], label='surface', models=['bayes'])
    words = [config, table, '--out', folder / 'best.yaml']
    words += ['--try', f'seed={",".join(map(str, range(combinations)))}']
    streams = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, **streams}
    command = [sys.executable, '-u', '-m', 'robot_learning.cli', 'tune', *words]
    environment = {**os.environ, 'TMPDIR': str(folder)}
    with subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def workers_of(process):
    children = Path(f'/proc/{process.pid}/task/{process.pid}/children')
    while not (found := children.read_text().split()):
        assert process.poll() is None
        time.sleep(0.005)
    return list(map(int, found))


def is_running(process_id):
    try:
        return ') Z ' not in Path(f'/proc/{process_id}/stat').read_text()
    except OSError:
        return False


@pytest.mark.long
def test_the_trial_of_a_killed_worker_is_run_again(tmp_path):
    with tuning(tmp_path, 16) as process:
        os.kill(workers_of(process)[0], signal.SIGKILL)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, err) == (0, '')
    assert out.count('100.0%  seed=') == 16


@pytest.mark.parametrize(('stop', 'said'), [(signal.SIGINT, 'interrupted\n'), (signal.SIGTERM, '')])
def test_a_signal_leaves_no_worker_and_no_file(tmp_path, stop, said):
    with tuning(tmp_path, 256) as process:
        workers = workers_of(process)
        process.send_signal(stop)
        assert process.communicate(timeout=120)[1] == said
    assert process.returncode == 128 + stop
    assert not any(map(is_running, workers))
    assert {path.name for path in tmp_path.iterdir()} == {'config.yaml', 'drive.csv'}


def test_workers_end_when_the_command_is_killed(tmp_path):
    with tuning(tmp_path, 256) as process:
        workers_of(process)
        process.kill()
        # The workers share these pipes, which therefore close only when the last has ended.
        assert process.communicate(timeout=120) == ('', '')


def test_the_config_is_written_though_nobody_reads_the_table(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with tuning(tmp_path, 2, stdout=writing) as process:
        os.close(writing)
        assert process.communicate(timeout=120)[1] == ''
    assert process.returncode == 128 + signal.SIGPIPE
    assert 'seed: 0' in (tmp_path / 'best.yaml').read_text()


def test_a_trial_that_always_kills_its_worker_is_given_up(tmp_path):
    class Deadly(Config):
        def changed(self, changes):
            (tmp_path / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)

    config = Deadly({'inputs': ['x'], 'models': ['gmm']})
    [outcome] = run_locally([Trial(config, [], None)], lambda done: None)
    assert outcome.failure == LOST
    assert len(list(tmp_path.iterdir())) == ATTEMPTS

"""`tune --scheduler` on a real Dask scheduler and workers, all on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from cli.table_making import drive, write_config, write_table
from recordings.bag_making import build, write_bag

from robot_learning.cli import common
from robot_learning.cli.main import main

pytest.importorskip('distributed', reason='the cluster extra is not installed')
pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
LOOPBACK = ['--host', '127.0.0.1', '--no-dashboard', '--dashboard-address', '127.0.0.1:0']
DIE_IN_THE_SECOND_TRIAL = """
import os, signal
from distributed import WorkerPlugin

class Die(WorkerPlugin):
    trials = 0

    def transition(self, key, start, finish, **details):
        if finish == 'executing' and 'work' in key:
            self.trials += 1
            if self.trials == 2:
                os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Die())
"""


class Dask:
    """Its processes run in a folder of their own, where the recordings' names mean nothing."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        announcement = folder / 'scheduler.json'
        scheduler = self._start('scheduler', '--port', '0', '--scheduler-file', announcement)
        while not (announcement.exists() and announcement.read_text().rstrip().endswith('}')):
            assert scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(announcement.read_text())['address']

    def _start(self, role, *words, code=ROOT):
        command = [sys.executable, '-m', f'distributed.cli.dask_{role}', *LOOPBACK, *words]
        environment = {**os.environ, 'PYTHONPATH': str(code), 'TMPDIR': str(self.folder)}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment))
        return self.processes[-1]

    def add_worker(self, *words, code=ROOT):
        return self._start('worker', self.address, '--no-nanny', '--nthreads=1', *words, code=code)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp('cluster'))
    yield cluster
    cluster.stop()


@pytest.fixture
def tune(tmp_path, monkeypatch, capsys):
    """Return the exit code, the table, the warnings and errors, and the config."""
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / 'drive.csv', drive(['ice', 'sand'] * 4))
    write_config(tmp_path, inputs=['shake'], label='surface', models=['logistic'])

    def run(*words):
        code, written = main(['tune', 'config.yaml', *words, '--force']), Path('tuned.yaml')
        return code, *capsys.readouterr(), written.exists() and written.read_text()

    return run


def write_drive_bag(path, seed):
    columns = drive(['ice', 'sand'] * 3, seed=seed)
    messages = []
    for when, shake, noise, surface in zip(
        *map(columns.get, ('time', 'shake', 'noise', 'surface'))
    ):
        messages += [
            (when, '/surface', build('std_msgs/String', surface)),
            (when + 0.001, '/noise', build('std_msgs/Float64', noise)),
            (when + 0.002, '/shake', build('std_msgs/Float64', shake + np.sin(when) / 2)),
        ]
    write_bag(path, messages)


@pytest.mark.long
def test_a_cluster_that_loses_its_worker_picks_what_local_cores_do(dask, tune, tmp_path):
    for seed, name in enumerate(['monday', 'tuesday']):
        write_drive_bag(tmp_path / name, seed)
    write_config(tmp_path, inputs=['shake.data'], label='surface.data', models=['logistic'])
    words = ['monday', 'tuesday', '--hold-out-each', '--drop-early', '--try=features=[lags]']
    words += ['--try=inputs=[noise.data],[noise.data,shake.data],[shake.data],[absent.data]']
    code, table, _, config = tune(*words)
    assert code == 0 and 'dropped' in table and 'failed' in table

    (dask.folder / 'die.py').write_text(DIE_IN_THE_SECOND_TRIAL)
    doomed = dask.add_worker('--preload', 'die.py')
    relief = threading.Thread(target=lambda: doomed.wait() and dask.add_worker(), daemon=True)
    relief.start()
    there = tune(*words, '--scheduler', dask.address)
    assert (there[0], there[1], there[3]) == (0, table, config)
    assert doomed.returncode == -signal.SIGKILL


def test_other_code_on_a_worker_and_a_lost_scheduler_are_named(dask, tune, monkeypatch):
    other = dask.folder / 'other'
    shutil.copytree(ROOT / 'robot_learning', other / 'robot_learning')
    (other / 'robot_learning' / 'newer.py').write_text('NEWER = True\n')
    worker = dask.add_worker(code=other)
    code, _, said, config = tune('drive.csv', '--try=seed=1', '--scheduler', dask.address)
    assert (code, config) == (1, False) and 'another version of robot_learning' in said

    with monkeypatch.context() as patch:
        patch.setattr('robot_learning.offline.tuning.cluster.MOST_BYTES', 1000)
        said = tune('drive.csv', '--try=seed=1', '--scheduler', dask.address)[2]
        assert 'limit of 1,000' in said and 'leave out --scheduler' in said

    worker.kill()
    monkeypatch.setattr(common, 'warn', lambda text: 'has no worker' in text and dask.stop())
    code, _, said, config = tune('drive.csv', '--try=seed=1', '--scheduler', dask.address)
    assert (code, config) == (1, False) and f'Lost the scheduler at {dask.address}' in said


def test_an_address_without_a_scheduler_is_named(tune, monkeypatch):
    monkeypatch.setattr('robot_learning.offline.tuning.cluster.CONNECT_SECONDS', 0.2)
    with socket.socket() as deaf:
        deaf.bind(('127.0.0.1', 0))
        address = f'tcp://127.0.0.1:{deaf.getsockname()[1]}'
        code, _, said, _ = tune('drive.csv', '--try=seed=1', '--scheduler', address)
    assert code == 1 and f'Cannot reach a Dask scheduler at {address}' in said

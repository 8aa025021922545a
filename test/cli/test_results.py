"""No command loses finished work, or ends well without its result."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from cli.table_making import drive, write_config, write_table
from learning_support import command

from robot_learning import Pipeline

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


@pytest.fixture
def replay(tmp_path):
    columns = drive(['glacé', 'sand'] * 60, known=('glacé', 'sand'))
    settings = {'inputs': ['shake'], 'label': 'surface', 'models': ['bayes'], 'memory_size': 100}
    return ['replay', write_config(tmp_path, **settings), write_table(tmp_path / 't.csv', columns)]


def run(*arguments, **options):
    program = [sys.executable, '-m', 'robot_learning.cli', *map(str, arguments)]
    options = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, **options}
    return subprocess.run(program, cwd=ROOT, encoding='utf-8', **options)


def test_a_table_that_fills_its_disk_costs_neither_the_model_nor_the_summary(replay, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))

    out, model = tmp_path / 'out.csv', tmp_path / 'model.npz'
    earlier = b'time,bayes.label,recording\r\n'
    out.write_bytes(earlier)
    done = run(*replay, '--out', out, '--save', model, preexec_fn=small_disk)
    assert done.returncode == 1
    assert done.stderr == f'error: Cannot write {out}: File too large. Choose another place.\n'
    assert 'accuracy' in done.stdout
    assert Pipeline.load(model).samples_learned > 4700
    assert (out.read_bytes(), list(tmp_path.glob('.*.tmp'))) == (earlier, [])


@pytest.mark.parametrize(('option', 'name'), [('--save', 'm.npz'), ('--report', 'r.html')])
def test_a_place_that_cannot_be_written_is_refused_first(option, name, replay, capsys):
    # Not even root can make a file there.
    arguments = [*replay[:2], 'absent.csv', option, f'/proc/{name}']
    status, _, errors = command(capsys, *arguments)
    assert (status, errors.startswith(f'error: Cannot write /proc/{name}')) == (1, True)


def test_a_full_stdout_gives_one_message_and_the_model_is_saved(replay, tmp_path):
    with Path('/dev/full').open('w') as full:
        done = run(*replay, '--save', tmp_path / 'model.npz', stdout=full)
    assert done.returncode == 1
    assert done.stderr == 'error: Cannot write the output: No space left on device.\n'
    assert (tmp_path / 'model.npz').exists()


def test_a_closed_pipe_is_no_success(replay):
    reading, writing = os.pipe()
    os.close(reading)
    done = run('inspect', replay[2], stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, '')


def test_an_ascii_locale_gives_no_traceback_and_files_stay_utf8(replay, tmp_path):
    ascii_only = {**os.environ, 'LC_ALL': 'C', 'PYTHONUTF8': '0', 'PYTHONCOERCECLOCALE': '0'}
    done = run(*replay, '--to', 10, '--out', tmp_path / 'out.csv', env=ascii_only)
    assert (done.returncode, 'glac\\xe9' in done.stdout) == (0, True)
    assert 'glacé' in (tmp_path / 'out.csv').read_text(encoding='utf-8')

"""The examples in the docs run, and their links lead somewhere."""

import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from learning_support import command, write_config, write_table

import robot_learning
from robot_learning import Pipeline
from robot_learning.config import flatten
from robot_learning.config.config_file import parse, read_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *sorted((ROOT / 'docs').glob('*.md'))]
COLUMNS = ['joint_states.position[a]', 'joint_states.velocity[a]', 'w.force.x', 'w.force.y']


def blocks(language):
    for page in PAGES:
        found = re.findall(rf'```{language}\n(.*?)```', page.read_text(), re.DOTALL)
        for number, text in enumerate(found):
            yield pytest.param(textwrap.dedent(text), id=f'{page.stem}-{number}')


def run_python(program, folder, *paths):
    prefix = f'import sys; sys.path[:0] = {[str(path) for path in (ROOT, *paths)]}\n'
    return subprocess.run([sys.executable, '-c', prefix + program], cwd=folder, capture_output=True)


@pytest.mark.parametrize('program', list(blocks('python')))
def test_python_examples_run(program, tmp_path):
    result = run_python(program, tmp_path)
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.parametrize('text', list(blocks('yaml')))
def test_yaml_examples_give_answers(text):
    settings = parse(text, 'the example')
    settings = flatten(settings['/**']['ros__parameters'] if '/**' in settings else settings)
    base = {'label': 'class', 'models': ['bayes'], **settings}
    pipeline = Pipeline({**base, 'inputs': COLUMNS, 'targets': ['y']})
    rows = np.abs(np.random.default_rng(0).normal(size=(1000, 4)))
    steps = (
        pipeline.step(x, label=x[0] > 1, targets=x[:1], time=n / 20) for n, x in enumerate(rows)
    )
    assert any(all(answers.values()) for answers in steps)


@pytest.mark.parametrize(
    'path', sorted((ROOT / 'config').glob('*.yaml')), ids=lambda path: path.stem
)
def test_shipped_configs_are_valid(path):
    assert not read_config(path).warnings


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r'\]\((?!https:)([^)#]*)#?([^)]*)\)', page.read_text()):
        path = page.parent / target if target else page
        headings = (
            re.findall('^#+ (.*)', path.read_text(), re.M) if anchor and path.exists() else []
        )
        anchors = [
            re.sub(r'[^\w -]', '', heading).lower().replace(' ', '-') for heading in headings
        ]
        if not path.exists() or (anchor and anchor not in anchors):
            broken.append(f'{target}#{anchor}')
    assert not broken


def test_the_settings_reference_is_current():
    pytest.importorskip('rclpy', reason='the nodes declare some of the settings')
    generated = runpy.run_path(str(ROOT / 'docs' / 'make_settings.py'))['reference']()
    assert generated == (ROOT / 'docs' / 'settings.md').read_text()


def test_every_exported_name_exists_and_is_documented():
    page = (ROOT / 'docs' / 'python.md').read_text()
    assert all(
        getattr(robot_learning, name) and f'`{name}`' in page for name in robot_learning.__all__
    )


def test_a_type_from_another_package_is_found_by_its_entry_point(tmp_path, capsys):
    example = [case.values[0] for case in blocks('python') if 'Deadband' in case.values[0]]
    (tmp_path / 'mine.py').write_text(example[0].partition('register(')[0])
    info = tmp_path / 'mine-1.dist-info'
    info.mkdir()
    (info / 'METADATA').write_text('Name: mine\nVersion: 1\n')
    (info / 'entry_points.txt').write_text('[robot_learning.types]\nnearest = mine:NearestMean\n')
    write_config(tmp_path / 'c.yaml', inputs=['x'], label='c', models=['nearest'])
    write_table(tmp_path / 't.csv', ['x', 'c'], [(0, 'a'), (5, 'b')] * 20)
    program = """
from robot_learning.cli.main import main
sys.exit(main('replay c.yaml t.csv --save m.npz --out o.csv'.split()) or main(['inspect', 'm.npz']))
"""
    result = run_python(program, tmp_path, tmp_path)
    assert result.returncode == 0, result.stderr.decode()
    assert (tmp_path / 'o.csv').read_text().splitlines()[-1].startswith('39,b,')
    assert "needs the type 'nearest'" in command(capsys, 'inspect', tmp_path / 'm.npz')[2]

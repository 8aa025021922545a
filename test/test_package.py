"""What the package declares to rosdep, and CI's guard against skipped tests."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[1]
ROSDEP_KEYS = {
    **{name: f'python3-{name}' for name in ('matplotlib', 'numpy', 'scipy', 'serial', 'tqdm')},
    **{name: f'python3-{name}' for name in ('dateutil', 'openpyxl', 'pandas')},
    'yaml': 'python3-yaml',
}
# What pip installs: for bags, and the extras.
FROM_PIP = {'backports', 'compression', 'lz4', 'rosbags', 'distributed', 'pyarrow'}
FROM_PIP |= {'PIL', 'huggingface_hub', 'onnx', 'onnxruntime', 'safetensors'}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_package_xml_declares_every_import_that_rosdep_can_supply():
    sources = [*ROOT.glob('robot_learning/**/*.py'), *ROOT.glob('launch/*.py')]
    modules = {name.partition('.')[0] for path in sources for name in imported_by(path)}
    foreign = modules - {'robot_learning', *sys.stdlib_module_names, *FROM_PIP}
    declared = {key.text for key in ElementTree.parse(ROOT / 'package.xml').iter('exec_depend')}
    # rosdep refuses pip's keys on Ubuntu 24.04.
    assert not [key for key in declared if key.endswith('-pip')]
    assert {'rclpy', 'launch_ros', 'matplotlib'} <= foreign
    assert {ROSDEP_KEYS.get(name, name) for name in foreign} - declared == set()


@pytest.mark.slow
@pytest.mark.parametrize(('module', 'status'), [('launch_ros.absent', 0), ('absent', 1)])
def test_an_unexpected_skip_fails_a_strict_run(tmp_path, module, status):
    tests = tmp_path / 'project' / 'test'
    tests.mkdir(parents=True)
    shutil.copy(ROOT / 'test' / 'conftest.py', tests)
    (tests / 'test_skips.py').write_text(f'import pytest\npytest.importorskip({module!r})\n')
    (tests / 'test_passes.py').write_text('def test_nothing_is_wrong(): pass\n')
    command = [sys.executable, '-m', 'pytest', '--strict-skips', tests]
    run = subprocess.run(command, cwd=tests, capture_output=True, text=True)
    assert run.returncode == status, run.stdout

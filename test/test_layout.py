"""Imports point one way."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / 'robot_learning'
# From the bottom up. The parts of one layer do not import each other.
LAYERS = [
    'errors blas_threads text',
    'replacing limits settings cells',
    'saving',
    'answers component numerics simulation',
    'features models',
    'scores',
    'decisions',
    'config',
    'stream',
    'pipeline messages',
    'episodes pictures',
    'engine fleet upkeep',
    'recordings',
    'offline',
    'nodes report',
    'cli',
]
HOMES = {
    'rclpy': 'nodes',
    'serial': 'nodes',
    'matplotlib': 'report',
    'rosbags': 'recordings',
    'pandas': 'recordings',
    'dateutil': 'recordings',
    'distributed': 'offline',
    'pickle': 'offline',
    **dict.fromkeys(('PIL', 'onnx', 'onnxruntime', 'huggingface_hub', 'safetensors'), 'pictures'),
}


def imports():
    for path in PACKAGE.rglob('*.py'):
        part = path.relative_to(PACKAGE).parts[0].removesuffix('.py')
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name.split('.')) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, [*node.module.split('.'), each.name]) for each in node.names)


def test_each_part_imports_only_from_the_layers_below():
    heights = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}
    pairs = {(part, name[1]) for part, name in imports() if name[0] == 'robot_learning'}
    upward = {
        (part, used)
        for part, used in pairs
        if part not in ('__init__', used) and heights[used] >= heights[part]
    }
    assert len(pairs) > 50
    assert not upward


def test_each_heavy_library_stays_in_its_own_part():
    assert not {(part, name[0]) for part, name in imports() if HOMES.get(name[0], part) != part}
    assert not {part for part, name in imports() if name[0] in ('sklearn', 'river')}


def test_a_learner_needs_no_bag_or_plot_library():
    program = (
        'import sys, robot_learning.engine, robot_learning.upkeep.model_keeper; print(*sys.modules)'
    )
    run = subprocess.run([sys.executable, '-c', program], capture_output=True, cwd=PACKAGE.parent)
    loaded = set(run.stdout.decode().split())
    assert 'numpy' in loaded
    assert not loaded & {'rosbags', 'matplotlib', 'pandas', 'tqdm', 'rclpy'}
    # Each of these takes longer to import than all of the package.
    assert not loaded & {'scipy.optimize', 'scipy.signal', 'scipy.spatial', 'scipy.stats'}

"""The one error type for mistakes that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches

# What to install for each module that only some jobs import.
_PACKAGES = {
    **{name: name for name in ('rosbags', 'lz4', 'pandas', 'matplotlib', 'tqdm', 'distributed')},
    **{name: name for name in ('openpyxl', 'pyarrow')},
    **dict.fromkeys(
        ('PIL', 'onnxruntime', 'onnx', 'huggingface_hub', 'safetensors'),
        'onnxruntime onnx pillow huggingface-hub safetensors',
    ),
    'backports': 'backports.zstd',
    'dateutil': 'python-dateutil',
}


class RobotLearningError(Exception):
    """A wrong setting, selector or file. The message names the cause and the remedy."""


def missing_library(error: ModuleNotFoundError) -> str:
    module = (error.name or '').partition('.')[0]
    remedy = f'Run: pip install {_PACKAGES[module]}' if module in _PACKAGES else 'Install it.'
    return f'This needs the Python package {module}. {remedy}'


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known names nearest to a mistyped one."""
    choices = list(dict.fromkeys(known))
    nearest = get_close_matches(name, choices, n=3, cutoff=0.6)
    if nearest:
        return f'Did you mean {" or ".join(map(repr, nearest))}?'
    if not choices:
        return 'There are none to choose from.'
    return f'Choose from: {", ".join(choices[:20])}{", ..." if len(choices) > 20 else ""}.'

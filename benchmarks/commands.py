"""Run the commands as a user does, in this process."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from robot_learning.cli.main import main


def output_of(*arguments: object) -> str:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        status = main(list(map(str, arguments)))
    if status:
        sys.exit(errors.getvalue())
    return out.getvalue()


def replayed(*arguments: object, model: str = 'auto') -> dict[str, Any]:
    """Return the scores of one model in a replay."""
    return dict(json.loads(output_of('replay', *arguments, '--json'))['models'][model])

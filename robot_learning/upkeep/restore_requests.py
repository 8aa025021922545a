"""Ask the learner that holds a model to restore a version, through files in its history.

That needs no ROS, reaches the right learner whatever its name and domain, and is open only to
those who could write the model file anyway.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from robot_learning.errors import RobotLearningError
from robot_learning.upkeep.history import History

REQUEST, REPLY = 'restore', 'restored'
POLL_SECONDS = 0.05
# How long a learner may take to see a request, and then to carry it out.
NOTICE_SECONDS, WORK_SECONDS = 10.0, 120.0


def ask(history: History, number: int) -> str:
    """Return the learner's answer, or raise its refusal."""
    sender = f'{os.getpid()} {time.time_ns()}'

    def is_answered() -> bool:
        return (history.note(REPLY) or {}).get('sender') == sender

    history.set_note(REQUEST, {'sender': sender, 'version': number})
    try:
        noticed = _wait(lambda: history.note(REQUEST) is None, NOTICE_SECONDS)
    finally:
        history.set_note(REQUEST, None)
    if not noticed:
        raise RobotLearningError(
            'The program that has the model open does not answer, so nothing was restored. Stop '
            'it, and try again.'
        )
    if not _wait(is_answered, WORK_SECONDS):
        raise RobotLearningError("The learner has not said how it went. See the learner's log.")
    reply = history.note(REPLY)
    history.set_note(REPLY, None)
    if not reply['done']:
        raise RobotLearningError(reply['outcome'])
    return reply['outcome']


def serve(history: History, restore: Callable[[int], tuple[bool, str]]) -> None:
    """Carry out the request that waits, if one does."""
    if (request := history.note(REQUEST)) is None:
        return
    # If the disk fails here, the one who asks gives up in time.
    with suppress(RobotLearningError):
        history.set_note(REQUEST, None)
        done, outcome = restore(request['version'])
        history.set_note(REPLY, {'sender': request['sender'], 'done': done, 'outcome': outcome})


def discard(history: History) -> None:
    """A request from before the learner's start has long been given up."""
    with suppress(RobotLearningError):
        history.set_note(REQUEST, None)


def _wait(until: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not until():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True

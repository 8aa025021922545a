"""Run trials on this machine's cores, each in a process of its own.

The standard pool fails all of its work when one process dies, and cannot be stopped early.
"""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from robot_learning.offline.replay import Progress
from robot_learning.offline.trial import LOST, Outcome, Trial, run_trial

ATTEMPTS = 3
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
# A fork shares the cached rows and any plug-ins, and takes a few milliseconds.
FORK = multiprocessing.get_context('fork')


def run_locally(trials: Sequence[Trial], show: Progress) -> list[Outcome]:
    """Return the outcomes in order. A trial whose process dies is run again."""
    outcomes, shares = [Outcome(failure=LOST)] * len(trials), [0.0] * len(trials)
    waiting = deque((number, 1) for number in range(len(trials)))
    # By the pipe from each process: that process, its trial's number, and which attempt it is.
    running: dict[Any, tuple[Any, int, int]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < (os.cpu_count() or 1):
                number, attempt = waiting.popleft()
                pipe, far_end = FORK.Pipe(duplex=False)
                process = FORK.Process(target=_serve, args=(trials[number], far_end, pipe))
                # A stop is put off, since it would miss a process that is being started.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
                try:
                    process.start()
                    running[pipe] = process, number, attempt
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                far_end.close()
            for pipe in cast(list[Connection], wait(running)):
                process, number, attempt = running[pipe]
                news = None
                with suppress(EOFError, OSError):
                    news = pipe.recv()
                if isinstance(news, float):
                    shares[number] = news
                    continue
                if news is not None:
                    outcomes[number], shares[number] = news, 1.0
                elif attempt < ATTEMPTS:
                    waiting.append((number, attempt + 1))
                _stop(process, pipe)
                del running[pipe]
            show(sum(shares) / len(trials))
    finally:
        for pipe, (process, _, _) in running.items():
            _stop(process, pipe)
    return outcomes


def _stop(process: Any, pipe: Connection) -> None:
    process.kill()
    process.join()
    pipe.close()


def _serve(trial: Trial, pipe: Connection, parents_end: Connection) -> None:
    """Send the share that is done now and then, and at last the outcome."""
    # With this closed, the pipe breaks if the parent is killed, which ends the trial too.
    parents_end.close()
    # The parent hears Ctrl-C too, and ends the trials without a traceback from each.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    with suppress(ConnectionError):
        pipe.send(run_trial(trial, lambda done: pipe.send(float(done))))

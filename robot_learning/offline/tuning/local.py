"""Run trials on this machine's cores.

The standard pool fails all of its work when one process dies, and cannot be stopped early.
"""

import multiprocessing
import os
import signal
import tempfile
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from robot_learning.offline.tuning.player import Progress
from robot_learning.offline.tuning.trial import LOST, Opener, Outcome, Trial, run_trial

ATTEMPTS = 3
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


class _Worker:
    """A process that takes a trial, and sends back the share done and then the outcome."""

    def __init__(self, open_recordings: Opener, scratch: str) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        arguments = far_end, self.pipe, open_recordings, scratch
        self.process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        far_end.close()

    def give(self, trial: Trial) -> None:
        # A worker that has died is noticed when it is next listened to.
        with suppress(ConnectionError):
            self.pipe.send(trial)

    def listen(self) -> float | Outcome | None:
        """Return None if the process has died."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(
    pipe: Connection, parents_end: Connection, open_recordings: Opener, scratch: str
) -> None:
    # With this closed, the pipe breaks if the parent is killed, which ends the worker too.
    parents_end.close()
    # The parent hears Ctrl-C too, and ends the workers without a traceback from each.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    # A killed worker cannot remove the bags that it has unpacked, so its parent does.
    tempfile.tempdir = scratch
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(run_trial(pipe.recv(), open_recordings, pipe.send))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off a stop, which would otherwise miss a worker that is being started."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Ledger:
    """Which trials wait, how far the running ones are, and what the others came to."""

    def __init__(self, count: int) -> None:
        self.waiting = deque(range(count))
        self.shares: dict[int, float] = {}
        self.outcomes: dict[int, Outcome] = {}
        self._deaths: Counter[int] = Counter()

    def finish(self, number: int, outcome: Outcome) -> None:
        self.shares.pop(number, None)
        self.outcomes[number] = outcome

    def lose(self, number: int) -> None:
        self._deaths[number] += 1
        if self._deaths[number] < ATTEMPTS:
            self.waiting.append(number)
        else:
            self.finish(number, Outcome(failure=LOST))


def run_locally(open_recordings: Opener, trials: Sequence[Trial], show: Progress) -> list[Outcome]:
    """Return the outcomes in order. The trial of a worker that dies is given to another."""
    ledger = _Ledger(len(trials))
    busy: dict[Any, tuple[_Worker, int]] = {}

    def employ(worker: _Worker) -> None:
        number = ledger.waiting.popleft()
        busy[worker.pipe] = worker, number
        worker.give(trials[number])

    with tempfile.TemporaryDirectory() as scratch:
        try:
            while ledger.waiting or busy:
                while ledger.waiting and len(busy) < (os.cpu_count() or 1):
                    with _uninterrupted():
                        employ(_Worker(open_recordings, scratch))
                for pipe in wait(busy):
                    worker, number = busy[pipe]
                    news = worker.listen()
                    if news is None:
                        ledger.lose(number)
                        busy.pop(pipe)[0].stop()
                    elif isinstance(news, Outcome):
                        ledger.finish(number, news)
                        if ledger.waiting:
                            employ(worker)
                        else:
                            busy.pop(pipe)[0].stop()
                    else:
                        ledger.shares[number] = news
                show((len(ledger.outcomes) + sum(ledger.shares.values())) / len(trials))
        finally:
            for worker, _ in busy.values():
                worker.stop()
    return [ledger.outcomes[number] for number in range(len(trials))]

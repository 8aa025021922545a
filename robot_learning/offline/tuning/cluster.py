"""Run trials on a Dask cluster, whose workers need not see the user's files."""

import hashlib
import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.offline.replay import Progress
from robot_learning.offline.trial import LOST, Outcome, Trial, run_trial

MOST_BYTES = 2_000_000_000
CONNECT_SECONDS = 10
POLL_SECONDS = 2
SAME_CODE = 'Install this same robot_learning, and any plug-ins, on the scheduler and every worker.'


class Cluster:
    """A connection to a scheduler. Closing it ends its trials, and leaves the cluster running."""

    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        self._address, self._warn = address, warn
        # By the id of each part of a trial: that part, which keeps the id its own, and its copy.
        self._shared: dict[int, tuple[Any, distributed.Future]] = {}
        # Dask logs a traceback for troubles that are either mended or reported here.
        logging.getLogger('distributed').setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise RobotLearningError(
                f'Cannot reach a Dask scheduler at {address}: {error}. '
                'Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786.'
            ) from error

    def close(self) -> None:
        self._client.close()

    def run(self, trials: Sequence[Trial], show: Progress) -> list[Outcome]:
        """Return the outcomes in order. The scheduler gives a lost worker's trials to others."""
        try:
            return self._run(trials, show)
        except (CancelledError, OSError) as error:
            raise RobotLearningError(
                f'Lost the scheduler at {self._address}. Start it again, or leave out --scheduler.'
            ) from error

    def _run(self, trials: Sequence[Trial], show: Progress) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        numbers: dict[distributed.Future, int] = {}
        sizes = {id(each): each.nbytes for trial in trials for each in trial.recordings}
        limits.require_within(
            sum(sizes.values()),
            MOST_BYTES,
            'Bytes of selected values for a cluster',
            'Give fewer recordings, try fewer sets of `inputs`, or leave out --scheduler.',
        )
        for number, trial in enumerate(trials):
            parts = map(self._share, trial)
            numbers[self._client.submit(_work, _fingerprint(), *parts, pure=False)] = number

        killed = []
        for future in self._as_finished(list(numbers)):
            outcomes[numbers[future]] = outcome = self._outcome(future)
            if outcome.failure == LOST:
                killed.append(future)
            show(len(outcomes) / len(trials))
        # Dask also gives up on those that only waited at a worker which another trial kept killing.
        for future in killed:
            future.retry()
            outcomes[numbers[future]] = self._outcome(next(self._as_finished([future])))
        return [outcomes[number] for number in range(len(trials))]

    def _share(self, thing: Any) -> distributed.Future:
        """Send something once. Unlike scattered data, a task's result outlives its worker."""
        if id(thing) not in self._shared:
            with warnings.catch_warnings():
                warnings.filterwarnings('ignore', 'Sending large graph')
                copy = self._client.submit(bytes, pickle.dumps(thing), pure=False)
            self._shared[id(thing)] = thing, copy
        return self._shared[id(thing)][1]

    def _as_finished(self, futures: Sequence[distributed.Future]) -> Iterator[distributed.Future]:
        finished: SimpleQueue[distributed.Future] = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        left = len(futures)
        while left:
            try:
                yield finished.get(timeout=POLL_SECONDS)
                left -= 1
            except Empty:
                if not self._client.nthreads():
                    self._warn(f'The scheduler at {self._address} has no worker. Waiting for one.')

    def _outcome(self, future: distributed.Future) -> Outcome:
        try:
            return future.result()
        except distributed.KilledWorker:
            return Outcome(failure=LOST)
        except (CancelledError, OSError):
            raise
        # A trial catches its own errors, so this one is the cluster's.
        except Exception as error:
            cause = str(error).partition('\n')[0] or repr(error)
            raise RobotLearningError(
                f'The cluster cannot run a trial: {cause} {SAME_CODE}'
            ) from error


@cache
def _fingerprint() -> str:
    """Tell versions of the code apart, since another version may give other scores."""
    sources = sorted(Path(__file__).parents[2].rglob('*.py'))
    return hashlib.sha256(b''.join(path.read_bytes() for path in sources)).hexdigest()


def _work(fingerprint: str, *parts: bytes) -> Outcome:
    if fingerprint != _fingerprint():
        raise RobotLearningError('A worker has another version of robot_learning.')
    return run_trial(Trial(*map(pickle.loads, parts)))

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

from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.features.sectors import Sectors
from robot_learning.offline.tuning.player import Player, Progress
from robot_learning.offline.tuning.tape import Tape, TooLargeError
from robot_learning.offline.tuning.trial import LOST, Opener, Outcome, Trial, run_trial

CONNECT_SECONDS = 10
POLL_SECONDS = 2
SAME_CODE = 'Install this same robot_learning, and any plug-ins, on the scheduler and every worker.'


class Cluster:
    """A connection to a scheduler. Closing it ends its trials, and leaves the cluster running."""

    def __init__(self, address: str, open_recordings: Opener, warn: Callable[[str], None]) -> None:
        self._address, self._open_recordings, self._warn = address, open_recordings, warn
        self._tapes: dict[str, distributed.Future] = {}
        self._tape_bytes = 0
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
        shared: dict[int, distributed.Future] = {}
        for number, trial in enumerate(trials):
            try:
                tapes = self._tapes_for(trial.combination.config)
            except TooLargeError:
                raise
            except RobotLearningError as error:
                outcomes[number] = Outcome(failure=str(error))
                continue
            for part in trial:
                if id(part) not in shared:
                    shared[id(part)] = self._share(part)
            parts = [shared[id(part)] for part in trial]
            numbers[self._client.submit(_work, _fingerprint(), tapes, *parts, pure=False)] = number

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
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'Sending large graph')
            return self._client.submit(bytes, pickle.dumps(thing), pure=False)

    def _tapes_for(self, config: Config) -> distributed.Future:
        """Read the recordings once for all the configs that read them alike."""
        if (key := _way_of_reading(config)) not in self._tapes:
            recordings = self._open_recordings()
            player = Player(config, Listener())
            player.connect_all(recordings)
            tapes = []
            for recording in recordings:
                tapes.append(Tape(recording, player.engine.wiring(), self._tape_bytes))
                self._tape_bytes += tapes[-1].size
            self._tapes[key] = self._share(tapes)
        return self._tapes[key]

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


def _way_of_reading(config: Config) -> str:
    wiring = vars(Engine(config, Listener()).wiring())
    sectors = [entry.settings for entry in config.features if entry.kind is Sectors]
    return repr({**wiring, 'sector_count': sectors})


@cache
def _fingerprint() -> str:
    """Tell versions of the code apart, since another version may give other scores."""
    sources = sorted(Path(__file__).parents[2].rglob('*.py'))
    return hashlib.sha256(b''.join(path.read_bytes() for path in sources)).hexdigest()


def _work(fingerprint: str, tapes: bytes, *parts: bytes) -> Outcome:
    if fingerprint != _fingerprint():
        raise RobotLearningError('A worker has another version of robot_learning.')
    return run_trial(Trial(*map(pickle.loads, parts)), lambda: pickle.loads(tapes))

"""Recognise and name the faults that an operator has marked."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robot_learning.models.faults.frames import FrameTiming
from robot_learning.models.faults.limits import EXCUSED_MARGIN, running_average, stretch_peak
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.trees import Grove, grow
from robot_learning.saving.state import Record, Saved, fields, migration

SMOOTHING_SECONDS = 0.3
PEAK_QUANTILE = 0.98
# The log odds of a taught fault that make its health e times as large.
LOG_ODDS_SCALE = 2.0
DETECTING_TREES, NAMING_TREES = 40, 20
MOST_ROWS = 2500
DEPTH, LEARNING_RATE, DAMPING = 4, 0.3, 3.0
# Each tree seeks its splits among about so many rows, and each node among so many columns.
ROWS_A_TREE, TRIES = 700, 16
# The log odds before any tree: unless shown otherwise, a frame is not the fault.
PRIOR = -2.0
# The faults together weigh this share of the normal frames, within a limit for each frame.
FAULT_WEIGHT, HEAVIEST_FRAME = 0.25, 20.0


class NormalValues(NamedTuple):
    """The values of the normal frames, their folds, and which are excused or settling."""

    values: np.ndarray
    folds: np.ndarray
    excused: np.ndarray
    settling: np.ndarray
    # Those next to faults show where a fault ends, but an alarm on them would not be false.
    bordering: np.ndarray


class FaultClassifier(Saved):
    """One set of trees tells any taught fault from normal, and others tell the faults apart."""

    saved = fields('names', 'threshold', 'settling_threshold', detector=Grove, namers=Grove)

    def __init__(
        self,
        names: list[str],
        detector: Grove,
        thresholds: tuple[float, float],
        namers: list[Grove],
    ) -> None:
        self.names, self.detector, self.namers = names, detector, namers
        # In log odds. The second is higher where a machine that has just started looks faulty.
        self.threshold, self.settling_threshold = thresholds


class FaultTracker:
    """Follows a classifier's opinion of a stream, if there is a classifier."""

    def __init__(self, classifier: FaultClassifier | None, timing: FrameTiming) -> None:
        self._classifier, self._rate = classifier, timing.rate(SMOOTHING_SECONDS)
        self.restart()

    def restart(self) -> None:
        self._log_odds = PRIOR
        self._votes = np.zeros(len(self._classifier.names) if self._classifier else 0)

    def add(self, values: np.ndarray, settled: bool, sensitivity: float) -> tuple[float, str]:
        """Return the share of the threshold, and the fault that the latest frames vote for."""
        if (classifier := self._classifier) is None:
            return 0.0, ''
        row = _compressed(values)
        self._log_odds += self._rate * (_total(classifier.detector, row) + PRIOR - self._log_odds)
        threshold = classifier.threshold if settled else classifier.settling_threshold
        health = math.exp((self._log_odds - threshold) / LOG_ODDS_SCALE)
        if self._log_odds <= 0 and health * sensitivity <= 1:
            self._votes[:] = 0.0
            return health, ''
        if classifier.namers:
            self._votes = 0.9 * self._votes + [_total(namer, row) for namer in classifier.namers]
        return health, classifier.names[self._votes.argmax()]


def _total(grove: Grove, row: np.ndarray) -> float:
    """Like `Grove.total` for one row. Shallow trees are quicker to ask at every node at once."""
    onward, nodes = grove.children + (row.take(grove.columns) > grove.cuts), grove.roots
    for _ in range(grove.depth):
        nodes = onward.take(nodes)
    return float(grove.values.take(nodes).sum())


def _compressed(values: np.ndarray) -> np.ndarray:
    """Trees want columns of comparable size, and a fault may lie any distance out."""
    return np.arcsinh(values).astype(np.float32)


def learn_faults(
    normal: NormalValues,
    faults: Mapping[str, np.ndarray],
    timing: FrameTiming,
    random: np.random.Generator,
) -> Sliced[FaultClassifier]:
    """Learn from the values of normal frames and of each fault's.

    The threshold comes from each fold of the normal frames, as judged by trees that never saw it.
    """
    values, folds, excused, settling, bordering = normal
    shown = [_at_most(MOST_ROWS // len(faults), own, random) for own in faults.values()]
    counts = np.array([len(own) for own in shown])
    faulty, kinds = np.vstack(shown), np.arange(len(shown)).repeat(counts)

    rows = _compressed(np.vstack([faulty, values, bordering]))
    normal_rows = len(faulty) + np.arange(len(values))
    positive = np.arange(len(rows)) < len(faulty)

    weights = np.zeros((folds.max() + 1, len(rows)))
    for fold, own in enumerate(weights):
        usual = np.append((folds != fold) & ~excused, np.ones(len(bordering), dtype=bool))
        own[len(faulty) + _at_most(MOST_ROWS, np.flatnonzero(usual), random)] = 1.0
        own[normal_rows[(folds != fold) & excused]] = 1.0
        each = FAULT_WEIGHT * own.sum() / (len(shown) * counts)
        own[positive] = each.clip(1.0, HEAVIEST_FRAME)[kinds]
    detector, log_odds = yield from boost(rows, positive, weights, DETECTING_TREES, random)
    held_out = log_odds[folds, normal_rows]
    smoothed = running_average(held_out, timing.rate(SMOOTHING_SECONDS))
    peak = float(stretch_peak(smoothed, timing, PEAK_QUANTILE))
    threshold = max(peak, EXCUSED_MARGIN * smoothed[excused].max(initial=0.0))
    thresholds = threshold, max(threshold, EXCUSED_MARGIN * smoothed[settling].max(initial=0.0))

    namers = []
    weights = np.minimum(counts.max() / counts, HEAVIEST_FRAME)[None, kinds]
    for kind in range(len(shown)) if len(shown) > 1 else ():
        namer, _ = yield from boost(rows[positive], kinds == kind, weights, NAMING_TREES, random)
        namers.append(namer)
    return FaultClassifier(list(faults), detector, thresholds, namers)


def boost(
    rows: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    rounds: int,
    random: np.random.Generator,
) -> Sliced[tuple[Grove, np.ndarray]]:
    """Fit the log odds that a row is `positive`, by Newton steps on the logistic loss.

    Each row of (chains, rows) `weights` gets a chain of trees. Return the mean of the chains,
    without the prior, and each chain's log odds for every row.
    """
    log_odds, groves = np.full(weights.shape, PRIOR), []
    for _ in range(rounds):
        chance = 0.5 + 0.5 * np.tanh(log_odds / 2)
        slopes, curvatures = weights * (positive - chance), weights * chance * (1 - chance)
        # Splits are sought among a sample that favours the rows which are still wrong.
        shares = np.minimum(ROWS_A_TREE * np.abs(slopes) / np.abs(slopes).sum(axis=1)[:, None], 1)
        picked = random.random(shares.shape) < shares
        grove, _ = yield from grow(
            rows,
            picked,
            (slopes[picked] / shares[picked])[:, None],
            curvatures[picked] / shares[picked],
            random,
            depth=DEPTH,
            tries=TRIES,
            least_rows=2,
            damping=DAMPING,
        )
        leaves = grove.leaves(rows)
        slope, curvature = grove.sums(leaves, np.array([slopes, curvatures])).T
        steps = LEARNING_RATE * slope / (curvature + DAMPING)
        log_odds += steps[leaves]
        grove.values = steps[:, None] / len(weights)
        groves.append(grove)
    return Grove.joined(groves), log_odds


def _at_most(count: int, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return rows[random.permutation(len(rows))[:count]]


@migration(FaultClassifier, to=1)
def _from_format_2(state: Record) -> None:
    state['detector'] = _grove_of(state['detector'])
    state['namers'] = list(map(_grove_of, state['namers']))


def _grove_of(trees: Record) -> Grove:
    """Format 2's trees asked one question at each depth, and the first gave a leaf's lowest bit."""
    grove = Grove(len(trees['leaves']))
    nodes, owners, numbers = grove.roots, grove.roots, np.zeros_like(grove.roots)
    for depth, (columns, cuts) in enumerate(zip(trees['columns'].T, trees['cuts'].T)):
        nodes = grove.split(nodes, columns[owners], _compressed(cuts)[owners])
        owners, numbers = owners.repeat(2), np.add.outer(numbers, [0, 2**depth]).ravel()
    values: np.ndarray = np.zeros((len(grove.cuts), 1))
    values[nodes, 0] = trees['leaves'][owners, numbers]
    grove.values = values
    return grove

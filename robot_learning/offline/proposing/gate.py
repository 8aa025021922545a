"""Propose a gate where the classes show only while the robot moves."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robot_learning.offline.proposing import names
from robot_learning.offline.rows import Rows

SIGNAL = 'robot_speed'
SPEED = re.compile(r'\b(velocity|vel|speed|rpm|twist)\b')
# An arm's joints have speeds too, but its load shows at rest.
OF_THE_BASE = re.compile(
    r'\b(wheels?|tracks?|odom|odometry|ground|vehicle|gps)\b'
    r'|^((left|right|linear) )?(velocity|vel|speed)( (l|r|left|right|x|y|m s))?$'
)
MOST_COLUMNS = 12
# Rest is below this share of the usual speed. A class that moves less than this is one of rest.
REST_SHARE, LEAST_MOVING = 0.1, 0.25
LEAST_ROWS_IN_A_STOP, TOLD_APART, LEAST_HELD = 5, 0.9, 0.75
# A level shows a class within so many deviations of it, if each other is this much further off.
NEAR, FURTHER = 2.0, 2.0


class Gate(NamedTuple):
    signal: str
    least: float
    # The models that would otherwise have no steady label to hold.
    unsteady: Sequence[str] = ()

    @property
    def lines(self) -> list[tuple[str, Any, str]]:
        reason = 'The classes look alike at rest. There nothing is learned, and steady_label holds.'
        steady = [(f'{model}.steady', True, '') for model in self.unsteady]
        return [('learn_when', SIGNAL, reason), ('learn_when_min', self.least, ''), *steady]


def gate_for(recordings: Sequence[Rows]) -> Gate | None:
    columns = recordings[0].columns
    found = [c for c in columns if names.says(SPEED, c) and names.says(OF_THE_BASE, c)]
    # A signal needs all of its topics, so it reads only one.
    topics = [name.partition('.')[0] if '.' in name else '' for name in found]
    found = [name for name, topic in zip(found, topics) if topic == topics[0]][:MOST_COLUMNS]
    if not found or SIGNAL in columns or '`' in ''.join(found):
        return None
    speeds = [np.linalg.norm(rows.select(found).values, axis=1) for rows in recordings]
    speed, labels = np.concatenate(speeds), np.concatenate([rows.labels for rows in recordings])
    known = np.isfinite(speed) & labels.astype(bool)
    speed, labels = speed[known], labels[known]
    if len(classes := set(labels)) < 2 or not speed.any():
        return None
    usual = np.median(speed[speed >= REST_SHARE * np.quantile(speed[speed > 0], 0.99)])
    least = float(f'{REST_SHARE * usual:.1g}')
    if any(np.mean(speed[labels == name] >= least) < LEAST_MOVING for name in classes):
        return None
    stops = [stop for each in zip(recordings, speeds) for stop in _stops(*each, least)]
    if not stops or _change_at_rest(recordings, speeds, least):
        return None
    moving = np.vstack([rows.values for rows in recordings])[known][speed >= least]
    if (stops := [stop for stop in stops if stop.labels[0]]) and (
        _are_told_apart(stops, classes) or _keep_their_level(stops, moving, labels[speed >= least])
    ):
        return None
    operands = ', '.join(f'`{name}`' for name in found)
    return Gate(f'{SIGNAL} = length({operands})', least)


def _stops(rows: Rows, speed: np.ndarray, least: float) -> list[Rows]:
    rests = speed < least
    starts = np.flatnonzero(np.append(True, np.diff(rests) | (rows.labels[1:] != rows.labels[:-1])))
    return [
        rows.take(slice(first, last))
        for first, last in zip(starts, [*starts[1:], len(rows)])
        if rests[first] and last - first >= LEAST_ROWS_IN_A_STOP
    ]


def _change_at_rest(recordings: Sequence[Rows], speeds: Sequence[np.ndarray], least: float) -> bool:
    """Whether to hold the class of the last move is wrong, as for a load that is put on."""
    right: list[bool] = []
    for rows, speed in zip(recordings, speeds):
        last_move = np.maximum.accumulate(np.where(speed >= least, np.arange(len(rows)), -1))
        held = np.append(rows.labels, '')[last_move]
        judged = (speed < least) & held.astype(bool) & rows.labels.astype(bool)
        right += (held == rows.labels)[judged].tolist()
    return sum(right) < LEAST_HELD * len(right)


def _keep_their_level(stops: Sequence[Rows], moving: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a column's level gives away the class, and is the same at rest as on the move."""
    names, values = np.unique(labels), np.ma.masked_invalid(moving)
    centres = np.ma.array([values[labels == name].mean(axis=0) for name in names])
    spread = np.ma.array([values[labels == name].std(axis=0) for name in names]).mean(axis=0)
    means = np.ma.array([np.ma.masked_invalid(stop.values).mean(axis=0) for stop in stops])
    distances = (np.abs(means[:, None] - centres) / (spread + 1e-9)).filled(np.inf)
    is_own = np.array([names == stop.labels[0] for stop in stops])
    own, others = distances[is_own], np.where(is_own[..., None], np.inf, distances).min(axis=1)
    return bool((((own < NEAR) & (others > own + FURTHER)).mean(axis=0) >= TOLD_APART).any())


def _are_told_apart(stops: Sequence[Rows], classes: set[str]) -> bool:
    """Whether the other stops of its class give away each stop's. One alone proves nothing."""
    labels = np.array([stop.labels[0] for stop in stops], object)
    members = np.array([labels == name for name in sorted(classes)])
    if members.sum(axis=1).min() < 2:
        return False
    values = [np.ma.masked_invalid(stop.values) for stop in stops]
    means = np.array([each.mean(axis=0).filled(0.0) for each in values])
    noise = np.array([each.std(axis=0).filled(0.0) for each in values]) + 1e-9
    features, own = np.hstack((means, np.log(noise))), members.argmax(axis=0)
    counts = members.sum(axis=1, keepdims=True)
    centres = members @ features / counts
    floor = np.append(0.5 * np.median(noise, axis=0), np.full(noise.shape[1], 0.2))
    spread = np.hypot((features - centres[own]).std(axis=0), floor)
    distances = np.square((features[:, None] - centres) / spread).sum(axis=2)
    # Without the stop itself, its class's centre is that much further off.
    distances[members.T] *= np.square(counts / (counts - 1))[own, 0]
    right = distances.argmin(axis=1) == own
    return bool(np.mean(members @ right.astype(float) / counts[:, 0]) >= TOLD_APART)

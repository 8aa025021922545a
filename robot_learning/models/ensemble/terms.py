"""The terms that a trend is linear in, and which of them belong to each joint of an arm."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from robot_learning.models.ensemble.standard import Standard
from robot_learning.numerics import dynamics
from robot_learning.numerics.joints import Joint, arms_of, joints_driven_by, parse
from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Saved, fields

RATES = ('position', 'velocity', 'acceleration')
# Three positions and velocities may be those of a point.
LEAST_JOINTS = 4


class Term(NamedTuple):
    """`kind` is one of `RATES`, 'gravity' or 'friction', or else empty."""

    kind: str = ''
    joint: Joint | None = None
    # Of an angle that is a sum over several joints, of which `joint` is the outermost.
    summed: bool = False


@lru_cache(8)
def read_terms(columns: tuple[str, ...]) -> tuple[list[Term], list[Joint]]:
    """Tell what each column holds, whether it is a joint's own or comes from the `arm` stage.

    >>> [term.kind for term in read_terms(('q1:sin', 'q1:rate', 'qd1:rate', 'q1:lag2', 'load'))[0]]
    ['gravity', 'velocity', 'acceleration', '', '']
    """
    # `arm` takes for angles whatever columns it is told to.
    angles = {column.removesuffix(':sin') for column in columns if column.endswith(':sin')}
    joints: dict[tuple[str, str], Joint] = {}
    terms = []
    for index, column in enumerate(columns):
        name, *steps = column.split(':')
        parsed = parse(name) or (('position', Joint('', name)) if name in angles else None)
        if not parsed or not (kind := _kind_after(parsed[0], steps)):
            terms.append(Term())
            continue
        joint = joints.setdefault((parsed[1].source, parsed[1].name), parsed[1])
        joint.columns.setdefault('position' if kind == 'gravity' else kind, index)
        terms.append(Term(kind, joint, column.endswith(('_sin', '_cos')) and kind == 'gravity'))
    return terms, list(joints.values())


def _kind_after(kind: str, steps: list[str]) -> str:
    for step in steps:
        if step == 'rate' and kind in RATES[:-1]:
            kind = RATES[RATES.index(kind) + 1]
        elif kind == 'position' and step.endswith(('sin', 'cos')):
            kind = 'gravity'
        else:
            kind = step if (kind, step) == ('velocity', 'friction') else ''
    return kind


class Terms(Saved):
    """The columns, then the sines and friction of joints that come without an `arm` stage.

    Only `of` and `outside` work after a load. The rest is for fitting.
    """

    saved = fields('origin', 'to_angles', 'sliding', 'creep', 'mean', 'divisor', 'low', 'high')

    def __init__(
        self,
        rows: np.ndarray,
        weights: np.ndarray,
        origin: np.ndarray,
        columns: Sequence[str],
        targets: Sequence[str],
    ) -> None:
        """The rows are measured from `origin`."""
        terms, joints = read_terms(tuple(columns))
        arms, driven = arms_of(joints), _driven(targets, terms, joints)
        self.origin, self.creep = origin, dynamics.CREEP
        self.to_angles, self.sliding = np.zeros((len(columns), 0)), np.zeros(0, dtype=np.int64)
        if any(driven) and all(term.kind != 'friction' for term in terms):
            terms = terms + self._derive(rows + origin, terms, arms)
        self._kinds = np.array([term.kind if any(driven) else '' for term in terms])
        self._own = [_own_terms(joint, terms, arms) for joint in driven]
        self._to_products = _to_products(terms, arms)
        self._given = terms[: len(columns)]

        unscaled = self._unscaled(rows)
        standard = Standard(unscaled, weights)
        self.mean, self.divisor = standard.mean, np.where(standard.deviation, standard.deviation, 1)
        # A joint that barely moved would get a huge slope, so all joints share one unit.
        self.divisor[self._kinds != ''] = 1.0
        for kind in set(RATES) & set(self._kinds):
            mine = self._kinds == kind
            self.divisor[mine] = max(np.median(standard.deviation[mine]), 1.0)
        ends = np.array([unscaled.min(axis=0), unscaled.max(axis=0)])
        self.low, self.high = (ends - self.mean) / self.divisor

    def _derive(self, rows: np.ndarray, terms: list[Term], arms: list[list[Joint]]) -> list[Term]:
        placed = [index for index, term in enumerate(terms) if term.kind == 'position']
        named = any(joint.in_degrees for arm in arms for joint in arm)
        radians = math.pi / 180 if named or dynamics.look_like_degrees(rows[:, placed]) else 1.0
        angles = []
        for arm in arms:
            positions = [joint.columns['position'] for joint in arm]
            if set(positions) <= set(placed):
                links = dynamics.gravity_angles(len(arm))
                to_angles = radians * np.eye(len(terms))[:, positions] @ links
                self.to_angles = np.hstack((self.to_angles, to_angles))
                ends = zip(dynamics.outermost(links), np.count_nonzero(links, axis=0))
                angles += [Term('gravity', arm[link], joints > 1) for link, joints in ends]
        self.sliding = np.flatnonzero([term.kind == 'velocity' for term in terms])
        self.creep /= radians
        return 2 * angles + [Term('friction', terms[index].joint) for index in self.sliding]

    def own(self, target: int) -> np.ndarray:
        """Return how large each term's slope is likely to be: all 0, if it is of no joint."""
        return self._own[target]

    @property
    def physical(self) -> bool:
        return bool((self._kinds != '').any())

    @property
    def to_products(self) -> np.ndarray:
        return self._to_products

    def where(self, kind: str) -> np.ndarray:
        return np.flatnonzero(self._kinds == kind)

    def units(self, deviations: np.ndarray) -> np.ndarray:
        """Return the unit of each column for the experts, or 0 for one that they do without."""
        units = deviations.copy()
        for index, term in enumerate(self._given):
            # Friction jumps as a joint turns round, and sums of angles count a pose many times.
            if term.kind == 'friction' or term.summed:
                units[index] = 0
            elif term.kind == 'gravity':
                # In one unit, a sine and a cosine measure distances as their angle would.
                units[index] = np.linalg.norm(deviations[[own == term for own in self._given]])
        return units

    def _unscaled(self, rows: np.ndarray) -> np.ndarray:
        if not self.to_angles.size and not self.sliding.size:
            return rows.astype(float)
        given = rows + self.origin
        angles = by_row(given, self.to_angles)
        friction = dynamics.dry_friction(given.take(self.sliding, axis=1), self.creep)
        return np.hstack((rows, np.sin(angles), np.cos(angles), friction))

    def of(self, rows: np.ndarray) -> np.ndarray:
        design = self._unscaled(rows)
        design -= self.mean
        design /= self.divisor
        return design

    def outside(self, terms: np.ndarray) -> np.ndarray:
        """Return (rows, 1): how far the furthest term lies outside the range that was taught."""
        excess = np.maximum(self.low - terms, terms - self.high)
        return excess.max(axis=1, keepdims=True).clip(0, 1e6)


def _driven(targets: Sequence[str], terms: list[Term], joints: list[Joint]) -> list[Joint | None]:
    """Where it is surely an arm, as many targets as joints are their efforts, by any name."""
    driven = joints_driven_by(targets, joints)
    moving = sum({'position', 'velocity'} <= joint.columns.keys() for joint in joints)
    is_arm = moving >= LEAST_JOINTS or any(term.kind == 'friction' for term in terms)
    return [*joints] if is_arm and not all(driven) and len(targets) == len(joints) else driven


def _to_products(terms: list[Term], arms: list[list[Joint]]) -> np.ndarray:
    """Return the rotation of the terms after which an arm's gravity needs the fewest of them."""
    rotation = np.eye(len(terms))
    for arm in arms:
        summed = [index for index, term in enumerate(terms) if term.summed and term.joint in arm]
        if len(summed) == len(dynamics.PRODUCTS_OF_SEVEN):
            rotation[np.ix_(summed, summed)] = dynamics.PRODUCTS_OF_SEVEN
    return rotation


def _own_terms(joint: Joint | None, terms: list[Term], arms: list[list[Joint]]) -> np.ndarray:
    """Its arm's gravity and accelerations, but only its own velocity and friction."""
    if joint is None:
        return np.zeros(len(terms))
    arm = next((arm for arm in arms if joint in arm), [joint])
    bearers = {
        'gravity': arm[int(dynamics.base_is_upright(len(arm))) :],
        'acceleration': arm,
        'velocity': [joint],
        'friction': [joint],
    }
    own = [term.joint in bearers.get(term.kind, ()) for term in terms]
    links = [arm.index(of) if kind == 'gravity' and of in arm else 0 for kind, of, _ in terms]
    return np.array(own) * dynamics.bearing(np.array(links), arm.index(joint))

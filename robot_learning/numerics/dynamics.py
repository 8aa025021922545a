"""A physical model of each joint of an arm, which needs no description of its links."""

import math

import numpy as np
from scipy.linalg import block_diag, hadamard

from robot_learning.numerics.products import by_row

# A link's angle to gravity is a sum over the joints that turn about parallel axes. Each entry
# gives the joints' signs, from the base on. An axis may point either way, hence the differences.
# All possible sums would fit the taught poses as well, and others far worse.
Links = dict[str, tuple[int, ...]]
LINKS_OF_TWO: Links = {'sum': (1, 1), 'difference': (1, -1)}
LINKS_OF_THREE: Links = {'sum': (0, 1, 1), 'difference': (0, 1, -1), 'total': (1, 1, 1)}
LINKS_UP_TO_SIX: Links = {'sum': (0, 1, 1), 'difference': (0, 1, -1), 'total': (0, 1, 1, 1)}
# With seven joints, the third rolls the upper arm and the elbow is the fourth.
LINKS_OF_SEVEN: Links = {
    'sum': (0, 1, 1),
    'difference': (0, 1, -1),
    'elbow_sum': (0, 1, 0, 1),
    'elbow_difference': (0, 1, 0, -1),
    'sum_sum': (0, 1, 1, 1),
    'sum_difference': (0, 1, 1, -1),
    'difference_sum': (0, 1, -1, 1),
    'difference_difference': (0, 1, -1, -1),
}
# Turns their sines and then cosines into products of the joints' own. Where each axis crosses the
# next, a link's weight acts through just one or two of those.
PRODUCTS_OF_SEVEN = block_diag(*(hadamard(size) / size**0.5 for size in 2 * (2, 2, 4)))
# No joint of an arm turns further than this, in radians.
FURTHEST_TURN = 4 * math.pi
# The speed in rad/s at which dry friction has built up.
CREEP = 0.03
# Each link is taken to weigh on a joint about this share of what the one before it does.
TAPER = 0.6
# The ridge penalty for each sample, on terms in radians and seconds.
USUAL_PENALTY = 1e-3


def links_of(joints: int) -> Links:
    if joints < 4:
        return {2: LINKS_OF_TWO, 3: LINKS_OF_THREE}.get(joints, {})
    return LINKS_UP_TO_SIX if joints < 7 else LINKS_OF_SEVEN


def look_like_degrees(positions: np.ndarray) -> bool:
    """Whether most joints of (rows, joints) positions turn further than they could in radians."""
    turned = (np.abs(positions) > FURTHEST_TURN).any(axis=0)
    return bool(2 * turned.sum() > len(turned))


def dry_friction(velocities: np.ndarray, creep: float | np.ndarray = CREEP) -> np.ndarray:
    # A curve that only nears 1 would leave a tiny spread, which a scaler blows up.
    return (velocities / creep).clip(-1, 1)


def base_is_upright(joints: int) -> bool:
    """Whether gravity can be taken not to depend on the first joint. Short arms may be planar."""
    return joints > 3


def gravity_angles(joints: int) -> np.ndarray:
    """Return the (joints, angles) matrix from positions to the angles that gravity acts through."""
    links = [np.pad(signs, (0, joints - len(signs))) for signs in links_of(joints).values()]
    return np.array([*np.eye(joints)[int(base_is_upright(joints)) :], *links]).T


def outermost(angles: np.ndarray) -> np.ndarray:
    """Return the last joint in each of the `gravity_angles`."""
    return len(angles) - 1 - (angles[::-1] != 0).argmax(axis=0)


def bearing(link: np.ndarray | int, joint: np.ndarray | int) -> np.ndarray:
    """Return how large the slope of a link's gravity term in a joint's effort is likely to be.

    Where a still wrist makes two links move as one, this gives the weight to the inner one.
    """
    return TAPER ** np.maximum(link - np.maximum(joint, 1), 0)


def joint_terms(
    positions: np.ndarray, velocities: np.ndarray, accelerations: np.ndarray
) -> np.ndarray:
    """Return (rows, joints, terms), given (rows, joints) in radians and seconds, base to tip.

    A joint has the gravity terms, all accelerations, and only its own velocity and friction.
    """
    joints = positions.shape[1]
    to_angles = gravity_angles(joints)
    angles = by_row(positions, to_angles)[:, None]
    sizes = bearing(outermost(to_angles), np.arange(joints)[:, None])
    inertia = np.repeat(accelerations[:, None], joints, axis=1)
    gravity = sizes * np.sin(angles), sizes * np.cos(angles)
    return np.dstack((*gravity, inertia, velocities, dry_friction(velocities)))


def fit_joints(
    terms: np.ndarray,
    efforts: np.ndarray,
    weights: np.ndarray | None = None,
    penalty: float = USUAL_PENALTY,
) -> np.ndarray:
    """Return (joints, terms + 1) slopes by ridge regression. The last is the offset.

    The terms are not standardised: a joint that barely moved would get a huge slope.

    >>> q = np.linspace(-1, 1, 50)[:, None]
    >>> terms = joint_terms(q, 0 * q, 0 * q)
    >>> efforts_from(terms[-1:], fit_joints(terms, 5 * np.sin(q))).round(1)
    array([[4.2]])
    """
    shares = np.full(len(terms), 1 / len(terms)) if weights is None else weights / weights.sum()
    slopes = []
    for own, effort in zip(terms.swapaxes(0, 1), efforts.T):
        mean = shares @ own
        weighted = (own - mean).T * shares
        scatter = weighted @ (own - mean) + penalty * np.eye(len(mean))
        fitted = np.linalg.solve(scatter, weighted @ effort)
        slopes.append([*fitted, shares @ effort - mean @ fitted])
    return np.array(slopes)


def efforts_from(terms: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return (rows, joints). No row's answer depends on the others, even in its rounding."""
    return (terms * slopes[:, :-1]).sum(axis=2) + slopes[:, -1]

"""An arm's relations: the effort that each joint needs for its pose and its motion."""

from collections.abc import Sequence

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.frames import EARLIER, LEVEL, PREVIOUS, ROUGHNESS, FrameTiming
from robot_learning.models.faults.limits import CHATTER, JOINT, Limits
from robot_learning.numerics import dynamics
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.joints import ArmColumns
from robot_learning.saving.state import Saved, fields

LEAST_JOINTS = 2
# Joints are no arm if physics leaves more than this share of their efforts' variance, as it does
# for wheels and legs.
MOST_UNEXPLAINED = 0.5
# A joint that stands still has this weight in the fit, since its friction is unknown.
STILL_WEIGHT = 0.05
# A joint's limit grows from about so many deviations of its taught speed.
SPEED_REACH = 1.5
# No residual is taken to vary by less than this share of its effort's deviation. Efforts that are
# all below the second share are those of an arm that hangs in its brakes.
LEAST_DEVIATION, BRAKED_EFFORT = 0.005, 0.05
# A joint's velocity and the change of its position disagree if they are so many rad/s apart, and
# this share of the greater.
DISAGREEING_SPEED, DISAGREEING_SHARE = 0.06, 0.5


class Joints(Saved):
    """One arm. Its signals are the joints' residuals, then the chatter of their efforts."""

    saved = fields(
        *('positions', 'velocities', 'accelerations', 'efforts', 'radians', 'seconds', 'rows'),
        *('slopes', 'centres', 'precisions', 'deviations', 'sizes'),
        limits=Limits,
    )

    def __init__(self, arm: ArmColumns, parts: np.ndarray, timing: FrameTiming) -> None:
        levels = parts[:, LEVEL]
        self.positions, self.efforts = arm.positions, arm.efforts
        # Drivers fill what they do not measure with zeros.
        self.velocities, self.accelerations = (
            own if own and levels[:, own].any() else []
            for own in (arm.velocities, arm.accelerations)
        )
        degrees = dynamics.look_like_degrees(levels[:, self.positions])
        self.radians = np.full_like(arm.radians, np.pi / 180) if degrees else arm.radians
        self.seconds = timing.rows * timing.period
        self.sizes = levels[:, self.efforts].std(axis=0)
        self.limits = Limits([JOINT] * len(self.efforts) + [CHATTER] * len(self.efforts))
        self.rows = timing.rows

    @property
    def motion_columns(self) -> list[int]:
        return [*self.positions, *self.velocities, *self.accelerations]

    def _states(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the terms and efforts at frames' middle levels, and each joint's stillness."""
        levels = parts[:, : EARLIER + 1]
        angles = levels[..., self.positions] * self.radians
        if self.velocities:
            speeds = levels[..., self.velocities] * self.radians
            speed, span = speeds[:, PREVIOUS], 2 * self.seconds
        else:
            speeds = (angles[:, :-1] - angles[:, 1:]) / self.seconds
            speed, span = speeds.mean(axis=1), self.seconds
        if self.accelerations:
            accelerations = parts[:, PREVIOUS, self.accelerations] * self.radians
        else:
            accelerations = (speeds[:, 0] - speeds[:, -1]) / span
        terms = dynamics.joint_terms(angles[:, PREVIOUS], speed, accelerations)
        still = 1 - np.abs(dynamics.dry_friction(speeds).mean(axis=1))
        return terms, parts[:, PREVIOUS, self.efforts], still

    def fit(self, parts: np.ndarray, excused: np.ndarray) -> float:
        """Return the share of the efforts' variance that is left.

        What was excused, such as another tool, gets slopes of its own.
        """
        terms, efforts, still = self._states(parts)
        slopes = _fit(terms[~excused], efforts[~excused], still[~excused])
        errors = efforts - dynamics.efforts_from(terms, slopes)
        self.slopes = [slopes]
        if excused.any():
            self.slopes.append(slopes + _fit(terms[excused], errors[excused], still[excused]))
        self.centres = terms.mean(axis=0)
        centred = (terms - self.centres).swapaxes(0, 1)
        ridge = dynamics.USUAL_PENALTY * np.eye(terms.shape[2])
        self.precisions = np.linalg.inv(centred.swapaxes(1, 2) @ centred / len(terms) + ridge)
        # The leverage is shared among the terms. The last but one, the joint's own speed, counts
        # in full as well, because friction follows no law beyond the taught speeds.
        self.precisions /= terms.shape[2]
        self.precisions[:, -2, -2] += 1 / (
            SPEED_REACH**2 * terms[..., -2].var(axis=0) + dynamics.CREEP**2
        )
        variances = errors[~excused].var(axis=0)
        self.deviations = np.where(
            self.sizes, np.sqrt(variances) + LEAST_DEVIATION * self.sizes, LARGEST_VALUE
        )
        return float(variances.sum() / max((self.sizes**2).sum(), 1e-30))

    def signals(self, parts: np.ndarray) -> np.ndarray:
        """Return (frames, 2, joints), in the efforts' units, by the slopes that fit best."""
        terms, efforts, still = self._states(parts)
        errors = np.array([efforts - dynamics.efforts_from(terms, own) for own in self.slopes])
        errors = errors[
            ((errors / self.deviations) ** 2).sum(axis=2).argmin(axis=0), range(len(parts))
        ]
        # Dry friction, the last term, holds a joint that stands still with any force up to its own.
        stiction = still * np.abs(self.slopes[0][:, -2])
        errors -= errors.clip(-stiction, stiction)
        errors[(np.abs(efforts) <= BRAKED_EFFORT * self.sizes).all(axis=1)] = 0.0
        # A regression's error grows with its leverage, away from the taught poses and speeds.
        centred = (terms - self.centres).swapaxes(0, 1)
        leverages = (centred @ self.precisions * centred).sum(axis=2).T
        # Chatter is the part of an effort's steps from row to row that leads nowhere.
        travel = np.abs(np.diff(parts[:, : EARLIER + 1, self.efforts], axis=1)).max(axis=1)
        chatter = np.maximum(parts[:, ROUGHNESS, self.efforts] - travel / self.rows, 0)
        return np.stack([errors, chatter], axis=1) / np.sqrt(1 + leverages)[:, None]

    def disagrees(self, parts: np.ndarray) -> np.ndarray:
        """Mark the joints whose velocity belies the change of their position."""
        moves = (parts[..., LEVEL, :] - parts[..., PREVIOUS, :])[..., self.positions] / self.seconds
        speeds = parts[..., LEVEL, self.velocities]
        least = DISAGREEING_SHARE * np.maximum(np.abs(moves), np.abs(speeds))
        return np.abs(moves - speeds) > np.maximum(least, DISAGREEING_SPEED / self.radians)


def seem_stuck(parts: np.ndarray, arms: Sequence[Joints]) -> np.ndarray:
    """Mark the columns that keep one value in a frame, but for those of a joint that just waits."""
    marks = parts[..., ROUGHNESS, :] == 0
    for arm in arms:
        suspects = np.zeros_like(marks)
        if arm.velocities:
            suspects[..., arm.positions] = suspects[..., arm.velocities] = arm.disagrees(parts)
        marks[..., arm.motion_columns] &= suspects[..., arm.motion_columns]
    return marks


def _fit(terms: np.ndarray, efforts: np.ndarray, still: np.ndarray) -> np.ndarray:
    weights, joints = 1 + STILL_WEIGHT - still, range(efforts.shape[1])
    return np.vstack(
        [dynamics.fit_joints(terms[:, [n]], efforts[:, [n]], weights[:, n]) for n in joints]
    )


def learn_arms(
    columns: Sequence[str],
    parts: np.ndarray,
    ages: np.ndarray,
    excused: np.ndarray,
    folds: np.ndarray,
    timing: FrameTiming,
) -> Sliced[list[Joints]]:
    """Fit the arms that the columns name, with limits from frames that each fit had not seen."""
    arms = []
    for arm in ArmColumns.find_all(columns):
        if len(arm.efforts) < LEAST_JOINTS:
            continue
        joints, held_out = Joints(arm, parts, timing), np.zeros((len(parts), 2, len(arm.efforts)))
        for fold in np.unique(folds):
            yield None
            joints.fit(parts[folds != fold], excused[folds != fold])
            yield None
            held_out[folds == fold] = joints.signals(parts[folds == fold])
        if joints.fit(parts, excused) <= MOST_UNEXPLAINED and joints.sizes.any():
            signals = (held_out / joints.deviations).reshape(len(parts), -1)
            yield from joints.limits.calibrate(signals, ages, excused, timing)
            arms.append(joints)
    return arms

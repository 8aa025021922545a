"""From the densities of classes to calibrated answers."""

from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.models.base import (
    BlockModel,
    Classifier,
    Prediction,
    answers_from_scores,
    from_scores,
)
from robot_learning.models.calibrated import Calibrated
from robot_learning.models.gaussian.densities import Densities, Gaussians, SharedGaussians
from robot_learning.numerics.calibration import Tempering, class_evidence, fit_tempering
from robot_learning.numerics.softmax import softmax
from robot_learning.saving.state import fields


class DensityClassifier(BlockModel, Classifier, Calibrated):
    """A subclass fits the `densities`."""

    saved_fit = fields(
        *('classes', 'owners'),
        tempering=Tempering,
        densities={'gaussians': Gaussians, 'shared_gaussians': SharedGaussians},
    )
    densities: Densities | None
    # For each of the densities, the position of its class in `classes`.
    owners: list[int]
    # Until it is calibrated, the probabilities are those of the Gaussians.
    tempering: Tempering | None

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.densities is None:
            return None
        logs = self._by_class(self.densities.scores(x)).tolist()
        if self.tempering is None:
            return from_scores(self.classes, logs)
        top = max(logs)
        probabilities = self.tempering.of_row(logs, top)
        return Prediction(self.classes, probabilities, self.classes[logs.index(top)])

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        if self.densities is None:
            return Answers(len(rows))
        logs = self._by_class(self.densities.scores(rows))
        if self.tempering is None:
            return answers_from_scores(self.classes, logs)
        labels = np.array(self.classes, dtype=object)[logs.argmax(axis=1)]
        return Answers.of_values(self.classes, self.tempering.of_rows(logs), label=labels)

    def _by_class(self, logs: np.ndarray) -> np.ndarray:
        """Add up the densities of each class's components, whose logs are on the last axis."""
        if len(self.owners) == len(self.classes):
            return logs
        firsts = list(map(self.owners.index, range(len(self.classes))))
        return np.logaddexp.reduceat(logs, firsts, axis=-1)

    def examine(self, rows: np.ndarray, truths: list[Any]) -> np.ndarray:
        if self.densities is None or len(self.classes) < 2:
            return class_evidence(np.zeros((0, 2)), np.zeros(0))
        numbers = {name: number for number, name in enumerate(self.classes)}
        codes = np.array([numbers.get(truth, -1) for truth in truths])
        logs = self._by_class(self.densities.log_joint(rows))
        return class_evidence(logs, codes)[codes >= 0]

    def calibrate(self, evidence: np.ndarray) -> None:
        if len(evidence):
            self.tempering = fit_tempering(evidence)

    def uncalibrated(self, probabilities: list[float]) -> list[float]:
        if self.tempering is None:
            return probabilities
        return softmax(self.tempering.undo(probabilities), 0.0)

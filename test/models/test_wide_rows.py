"""Few samples of many inputs, as an encoder gives for pictures."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from robot_learning import Pipeline
from robot_learning.features.projection import Pca


def test_logistic_taught_class_after_class_is_near_a_batch_fit():
    random = np.random.default_rng(0)
    centres, nuisance = random.normal(size=(10, 300)), random.normal(size=(6, 300))

    def draw(count):
        classes = np.repeat(np.arange(10), count)
        shared = random.normal(size=(len(classes), 6)) @ nuisance
        rows = 0.3 * centres[classes] + shared + random.normal(size=shared.shape)
        return rows, classes.astype(str)

    (rows, labels), (held, truths) = draw(20), draw(30)
    inputs = [f'x{i}' for i in range(300)]
    pipeline = Pipeline(
        {'inputs': inputs, 'label': 'y', 'features': ['scale'], 'models': ['logistic']}
    )
    pipeline.step_many(rows, labels=labels)
    pipeline.finish()
    right = np.mean([a['logistic'].label for a in pipeline.predict_many(held)] == truths)
    batch = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, labels)
    assert right > batch.score(held, truths) - 0.05


@pytest.mark.parametrize(('width', 'axes'), [(3, 3), (66, 8), (576, 36)])
def test_pca_keeps_more_axes_of_wider_rows(width, axes):
    assert len(Pca([f'x{i}' for i in range(width)]).outputs) == axes

"""A robot that labels its own data."""

import numpy as np
from nodes.learner_rig import Sensor, named


def test_signals_are_inputs_and_labels(learner):
    signals = ['size = length(sensor.position)', 'kind = "far" if size > 5 else "near"']
    learner.start(
        {'inputs': ['size'], 'label': 'kind', 'models': ['bayes'], 'options.signals': signals}
    )
    sensor = Sensor(learner)
    sensor.send([*np.random.default_rng(0).uniform(0, 7, (60, 2)), (6, 8)])
    assert named(learner.features[-1]) == {'size': 10}
    assert sorted(learner.saved().classes[0]) == ['far', 'near']

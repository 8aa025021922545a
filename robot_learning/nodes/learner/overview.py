"""`~/status`: what an operator wants to know, as JSON, for `robot-learning teach` and `status`."""

import json
import math
from itertools import islice
from typing import Any

from robot_learning.nodes.learner.health import plain_scores
from robot_learning.nodes.learner.outlets import PlainValue
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.reports import Reports
from robot_learning.nodes.learner.teaching import Teaching
from robot_learning.pipeline import Pipeline

MOST_VALUES = 64
OF_MODES = 'modes', 'modes_seconds', 'names_without_cluster'
Facts = dict[str, Any]


class Overview(NodePart):
    def setup(self) -> None:
        self._topic = PlainValue(self.node, '~/status', str, 1)

    def tick(self, now: float) -> None:
        if self._topic.wanted():
            self._topic.publish(json.dumps(_finite(self._facts(now))))

    def _facts(self, now: float) -> Facts:
        engine, teaching = self.engine, self.learner.part(Teaching)
        pipeline = engine.pipeline
        models = self._models(pipeline, now) if pipeline else {}
        classes = _classes(pipeline) if pipeline and engine.config.labels else {}
        return {
            'node': self.node.get_fully_qualified_name(),
            'learning': engine.options.learning,
            'takes_labels': bool(engine.config.labels),
            'label': teaching.label,
            'exact_labels': engine.options.exact_labels,
            'label_delay': engine.options.label_delay,
            'background': teaching.background,
            'teaching': teaching.taught,
            'teaching_seconds': teaching.seconds,
            'samples_learned': pipeline.samples_taught if pipeline else 0,
            'classes': classes,
            'needs_more': neediest(classes),
            'models': models,
            'held_back': [each._asdict() for each in pipeline.held_back()] if pipeline else [],
            'diagnostics': {
                status.part: {'level': status.severity.name, 'message': status.text}
                for status in self.learner.part(Reports).latest
            },
            'last_outcome': self.learner.last_outcome,
        }

    def _models(self, pipeline: Pipeline, now: float) -> dict[str, Facts]:
        while_learning, while_frozen = pipeline.scores(frozen=False), pipeline.scores(frozen=True)
        models = {}
        for head, prediction in zip(pipeline.heads, self.learner.answers(now)):
            summary = head.summary()
            models[head.name] = facts = {
                'task': head.model.task,
                'answer': None,
                'cluster': None,
                'answering': prediction is not None,
                'values': {},
                'novelty': prediction and prediction.novelty,
                'held_out': summary.get('held_out'),
                'learning_scores': plain_scores(while_learning[head.name]),
                'frozen_scores': plain_scores(while_frozen[head.name]),
                'alarm': None,
            }
            facts.update({key: summary[key] for key in OF_MODES if key in summary})
            if prediction is not None:
                steady = prediction.steady_cluster
                facts['cluster'] = prediction.cluster if steady is None else steady
                facts['answer'] = prediction.steady_label or prediction.label or prediction.fault
                facts['values'] = dict(
                    islice(zip(prediction.names, prediction.values), MOST_VALUES)
                )
            if (alarm := head.alarm) is not None and alarm.enabled:
                facts['alarm'] = {
                    'armed': bool(alarm.armed),
                    'on': bool(alarm.on),
                    'causes': list(alarm.causes),
                }
        return models


def _classes(pipeline: Pipeline) -> dict[str, Facts]:
    held_out = (head.summary().get('held_out') for head in pipeline.heads if head.label == 0)
    recalls: dict[str, float] = next((each['each'] for each in held_out if each), {})
    return {
        name: {'samples': count, 'seconds': count * pipeline.period, 'held_out': recalls.get(name)}
        for name, count in pipeline.class_counts().items()
    }


def neediest(classes: dict[str, Facts]) -> str | None:
    """Return the class that does worst on held-out samples, or has too few to tell, or fewest.

    >>> neediest({'ice': {'held_out': 0.7, 'samples': 90}, 'mud': {'held_out': 0.9, 'samples': 9}})
    'ice'
    """

    def standing(name: str) -> tuple[float, int]:
        recall = classes[name]['held_out']
        return -1.0 if recall is None else recall, classes[name]['samples']

    return min(classes, key=standing, default=None)


def _finite(value: Any) -> Any:
    """JSON has no word for NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value

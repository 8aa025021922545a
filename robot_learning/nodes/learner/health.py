"""What the learner says about its learning and its models."""

from collections.abc import Iterator
from typing import Any

from robot_learning.decisions.base import Finding, Severity
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.status import Status
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.tally import HARMLESS

REMEDY = 'Raise window.every, run fewer models, or play a bag more slowly.'


def plain_scores(scores: dict[str, Any], prefix: str = '') -> dict[str, float]:
    """Return those that are one number each."""
    return {prefix + name: value for name, value in scores.items() if not isinstance(value, dict)}


def _not_learned(reason: str) -> str:
    return f'samples not learned for {reason}'


class Health(NodePart):
    def setup(self) -> None:
        self._counts: dict[str, int] = {}

    def stopped(self) -> None:
        tally, dropped = self.engine.tally, self.learner.inputs.dropped
        shed = tally.not_learned['overload']
        if shed or self.learner.inputs.backlog.dropped:
            self.log.warning(
                f'The learner was overloaded: {shed:,} of {tally.samples:,} samples were '
                f'not learned for that, and {dropped:,} messages were dropped. {REMEDY}'
            )
        elif dropped > self.learner.inputs.cameras.dropped:
            self.log.warning(
                f'{dropped:,} messages were lost, on the network or while the learner was held up.'
            )
        elif dropped:
            self.log.info(f'{dropped:,} pictures gave way to newer ones.')

    def metrics(self) -> dict[str, float]:
        engine, inputs = self.engine, self.learner.inputs
        tally = engine.tally.summary()
        found: dict[str, float] = {
            name: count for name, count in tally.items() if isinstance(count, int)
        }
        found.update(
            samples_shed=engine.tally.not_learned['overload'],
            messages_dropped=inputs.dropped,
            messages_waiting=inputs.backlog.size,
        )
        if (pipeline := engine.pipeline) is None:
            return found
        frozen, learning = pipeline.scores(frozen=True), pipeline.scores(frozen=False)
        for model, scores in pipeline.scores().items():
            found |= plain_scores(scores, f'{model}.')
            if frozen[model].get('scored'):
                found |= plain_scores(frozen[model], f'{model}.frozen.')
                found |= plain_scores(learning[model], f'{model}.learning.')
        found['input_drifts'] = pipeline.input_drift.detector.detections
        for head in pipeline.heads:
            found |= {f'{head.name}.{name}': value for name, value in _pool_figures(head).items()}
        return found

    def statuses(self) -> list[Status]:
        found = [self._learning()]
        if (pipeline := self.engine.pipeline) is not None:
            for head in pipeline.heads:
                found.append(Status(head.name, list(_model_findings(pipeline, head)), 'ready'))
        return found

    def _learning(self) -> Status:
        tally = self.engine.tally
        counts = {f'rows skipped for {why}': count for why, count in tally.skipped.items()}
        counts |= {_not_learned(why): count for why, count in tally.not_learned.items()}
        counts['messages dropped'] = self.learner.inputs.dropped
        counts['samples without targets'] = tally.without_targets
        findings: list[Finding] = []
        if problem := self.learner.autosave.problem:
            self.engine.warn(problem)
            findings.append((Severity.ERROR, problem))
        if tally.not_learned['overload']:
            self.engine.warn(f'Overloaded, so not every sample is learned. {REMEDY}')
        for what, count in counts.items():
            rise = count - self._counts.get(what, 0)
            if rise > 0 and what not in map(_not_learned, HARMLESS):
                findings.append((Severity.WARN, f'{rise} {what}'))
        self._counts = counts
        state = 'learning' if self.engine.options.learning else 'learning is off'
        return Status('learning', findings, state, dict(counts))


def _model_findings(pipeline: Pipeline, head: Head) -> Iterator[Finding]:
    yield from head.findings()
    if not pipeline.chain.ready:
        yield Severity.OK, 'warming up'
    elif head.model.task == 'classify' and not pipeline.classes[head.label or 0]:
        yield Severity.OK, 'waiting for a label'


def _pool_figures(head: Head) -> dict[str, float]:
    """Return the experts' weights and the held-out scores of a model that has them."""
    summary = head.summary()
    figures = {f'weight.{name}': share for name, share in summary.get('experts', {}).items()}
    held_out = summary.get('held_out')
    if held_out and held_out['score'] is not None:
        figures[f'held_out_{held_out["measure"]}'] = held_out['score']
        figures['held_out_samples'] = held_out['samples']
        figures |= {f'held_out.{name}': score for name, score in held_out['each'].items()}
    return figures

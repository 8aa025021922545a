"""What the learner says about itself on /diagnostics and ~/metrics."""

import time
from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from robot_learning.decisions.base import Severity
from robot_learning.engine import Engine
from robot_learning.nodes.learner.inputs import LearnerInputs
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
LEVELS = {Severity.OK: OK, Severity.WARN: WARN, Severity.ERROR: ERROR}
CONSTANT_SECONDS = 3.0
RECENT_SECONDS = 3.0
Finding = tuple[bytes, str]


def metrics(engine: Engine, inputs: LearnerInputs) -> dict[str, float]:
    tally = engine.tally.summary()
    found: dict[str, float] = {
        name: count for name, count in tally.items() if isinstance(count, int)
    }
    found.update(
        samples_shed=engine.tally.not_learned['overload'],
        messages_dropped=inputs.dropped,
        messages_waiting=inputs.backlog.size,
    )
    if engine.pipeline is not None:
        found['input_drifts'] = engine.pipeline.input_drift.detector.detections
        for model, scores in engine.pipeline.scores().items():
            found.update({f'{model}.{k}': v for k, v in scores.items() if not isinstance(v, dict)})
    return found


class Health:
    def __init__(self, name: str, engine: Engine, inputs: LearnerInputs) -> None:
        self._name, self._engine, self._inputs = name, engine, inputs
        self._counts: dict[str, int] = {}

    def statuses(self, save_problem: str) -> list[DiagnosticStatus]:
        """Call once a second: some findings are about what happened since the last call."""
        engine, tally = self._engine, self._engine.tally
        lost = self._inputs.dropped
        counts = {f'rows skipped for {why}': count for why, count in tally.skipped.items()}
        counts.update({f'samples not learned for {why}': n for why, n in tally.not_learned.items()})
        counts.update({'messages dropped': lost, 'samples without targets': tally.without_targets})
        rises = {name: n - self._counts.get(name, 0) for name, n in counts.items()}
        self._counts = counts
        recent = [(WARN, f'{n} {what}') for what, n in rises.items() if n and 'gate' not in what]
        state = 'learning' if engine.options.learning else 'learning is off'
        found = [
            self._status('inputs', list(self._input_findings()), 'receiving'),
            self._status('learning', [(ERROR, save_problem)] * bool(save_problem) + recent, state),
        ]
        found[-1].values = [KeyValue(key=name, value=str(count)) for name, count in counts.items()]
        if engine.pipeline is not None:
            for head in engine.pipeline.heads:
                findings = list(self._model_findings(engine.pipeline, head))
                found.append(self._status(head.name, findings, 'ready'))
        return found

    def _status(self, part: str, findings: list[Finding], well: str) -> DiagnosticStatus:
        findings.sort(key=lambda finding: finding[0], reverse=True)
        return DiagnosticStatus(
            level=findings[0][0] if findings else OK,
            name=f'{self._name}: {part}',
            message='; '.join(text for _, text in findings) or well,
            hardware_id=self._name,
        )

    def _input_findings(self) -> Iterator[Finding]:
        engine, inputs, now = self._engine, self._inputs, time.monotonic()
        problems, silent = inputs.inbox.problems(), False
        roles = {group.topic: group.role for group in inputs.router.groups}
        for topic, role in roles.items():
            level = ERROR if role is Role.INPUT else OK if role is Role.LABEL else WARN
            # The leading input is never held, so it may be slower than `max_age`.
            pace = engine.clock.period if topic == inputs.router.leading_topic else 0.0
            patience = max(engine.options.max_age, 3 * pace)
            if topic not in inputs.heard:
                yield level, f'{topic} is silent. {problems.get(topic, "It has a publisher.")}'
            elif level != OK and (age := now - inputs.heard[topic]) > patience:
                yield level, f'{topic} has been silent for {age:.0f} s, so its values are stale'
            else:
                continue
            silent |= role is Role.INPUT
        yield from ((ERROR, problem) for problem in inputs.router.problems())
        if now - inputs.error_at < RECENT_SECONDS:
            yield ERROR, inputs.error
        if silent:
            return
        if engine.clock.stuck:
            yield (
                WARN,
                f'the stamps of {inputs.router.leading_topic} are stale: they do not advance',
            )
        if missing := engine.health.missing():
            yield ERROR, f'non-finite or missing: {listed(missing)}'
        if constant := engine.health.constant(CONSTANT_SECONDS / (engine.clock.period or 1.0)):
            yield WARN, f'constant: {listed(constant)}'
        if engine.pipeline and (drifting := engine.pipeline.input_drift.detector.drifting):
            names = engine.pipeline.chain.names
            yield WARN, f'drift in {listed([names[index] for index in drifting])}'

    def _model_findings(self, pipeline: Pipeline, head: Head) -> Iterator[Finding]:
        for severity, text in head.findings():
            yield LEVELS[severity], text
        if not pipeline.chain.ready:
            yield OK, 'warming up'
        elif head.model.task == 'classify' and not pipeline.classes[head.label or 0]:
            yield OK, 'waiting for a label'

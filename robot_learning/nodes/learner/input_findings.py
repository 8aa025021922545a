"""What the learner says about its inputs, and about the link that they come over."""

import time
from collections.abc import Iterator
from itertools import islice

from robot_learning.decisions.base import Finding, Severity
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.status import Status
from robot_learning.nodes.middleware import UDP_PROFILE, has_own_profile, is_fast_dds
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

CONSTANT_SECONDS = RECENT_SECONDS = 3.0
# Publishers take a moment to be discovered, so their absence is not logged at once.
DISCOVERY_SECONDS = 3.0
NOTABLE_LATENESS, LATENESS_SHOWN_SECONDS = 1.0, 10.0
MOST_COLUMNS_SHOWN = 16


class InputFindings(NodePart):
    def setup(self) -> None:
        self._inputs = self.learner.inputs
        self._started_at = time.monotonic()
        self._unheard_advice = 'It has a publisher.'
        if is_fast_dds() and has_own_profile():
            self._unheard_advice += (
                ' If that is sending, and a learner was killed before this one, restart the '
                f'publisher, or give your Fast DDS profile the settings of {UDP_PROFILE}'
            )

    def statuses(self) -> list[Status]:
        now, inputs = time.monotonic(), self._inputs
        absent = inputs.inbox.problems()
        findings = [*self._silences(now, absent), *self._link_findings()]
        for problem in inputs.router.problems():
            self.engine.warn(problem)
            findings.append((Severity.ERROR, problem))
        if now - inputs.error_at < RECENT_SECONDS:
            findings.append((Severity.ERROR, inputs.error))
        if not inputs.silent_inputs(now):
            findings += self._value_findings()
        status = Status('inputs', findings, 'receiving')
        if (pipeline := self.engine.pipeline) is not None:
            for name, count in islice(pipeline.wild_values().items(), MOST_COLUMNS_SHOWN):
                status.values[f'wild values in {name}'] = count
        return [status]

    def _silences(self, now: float, absent: dict[str, str]) -> Iterator[Finding]:
        for name, roles in self._inputs.roles.items():
            topic = self._inputs.inbox.topics[name]
            severity = _severity_of_silence(roles)
            if roles == {Role.LABEL}:
                yield from self._missing_label(name, absent.get(name, ''))
            elif topic.heard_at is None:
                if name in absent and now - self._started_at > DISCOVERY_SECONDS:
                    self.engine.warn(absent[name])
                advice = 'It has a publisher.' if severity is Severity.OK else self._unheard_advice
                yield severity, f'{name} is silent. {absent.get(name, advice)}'
            elif severity is not Severity.OK and self._inputs.is_silent(name, now):
                age = now - topic.heard_at
                yield severity, f'{name} has been silent for {age:.0f} s, so its values are stale'

    def _missing_label(self, name: str, problem: str) -> Iterator[Finding]:
        """Labels are given now and then, and may as well come from the console."""
        topic = self._inputs.inbox.topics[name]
        if problem and topic.has_publisher:
            self.engine.warn(problem)
            yield Severity.WARN, problem
        elif not (
            topic.heard_at or self._inputs.has_operator or self.engine.sides.present_labels()
        ):
            text = f'no label has come yet, on {name} or from `teach`'
            if hint := problem and topic.nearest_name():
                text += f'. {hint}'
                if time.monotonic() - self._started_at > DISCOVERY_SECONDS:
                    self.engine.warn(problem)
            yield Severity.OK, text

    def _link_findings(self) -> Iterator[Finding]:
        for name, topic in self._inputs.inbox.topics.items():
            if topic.gave_up_resends:
                self.engine.warn(
                    f'The link loses packets of {name}, and each resend took seconds. It is now '
                    'read best-effort, so lost messages stay lost.'
                )
            if (seconds := topic.lateness(LATENESS_SHOWN_SECONDS)) >= NOTABLE_LATENESS:
                yield Severity.WARN, f'{name} came {seconds:.1f} s late: the link loses packets'

    def _value_findings(self) -> Iterator[Finding]:
        engine = self.engine
        if trouble := engine.clock.trouble():
            yield Severity.WARN, trouble
        if missing := engine.health.missing():
            yield Severity.ERROR, f'non-finite or missing: {listed(missing)}'
        if constant := engine.health.constant(CONSTANT_SECONDS / (engine.clock.period or 1.0)):
            yield Severity.WARN, f'constant: {listed(constant)}'
        if (pipeline := engine.pipeline) is None:
            return
        if drifting := pipeline.input_drift.detector.drifting:
            names = [pipeline.chain.names[index] for index in drifting]
            yield Severity.WARN, f'drift in {listed(names)}'
        told_apart = {each.text for each in pipeline.held_back()}
        for trouble in (*pipeline.stage_troubles(), *pipeline.data_troubles(recent=True)):
            if trouble not in told_apart:
                yield Severity.WARN, trouble


def _severity_of_silence(roles: set[Role]) -> Severity:
    if Role.INPUT in roles:
        return Severity.ERROR
    return Severity.OK if roles <= {Role.LABEL, Role.EPISODE, Role.INFO} else Severity.WARN

"""One part of the learner's diagnostics."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from robot_learning.decisions.base import Finding, Severity

LEVELS = {
    Severity.OK: DiagnosticStatus.OK,
    Severity.WARN: DiagnosticStatus.WARN,
    Severity.ERROR: DiagnosticStatus.ERROR,
}


@dataclass
class Status:
    part: str
    findings: list[Finding] = field(default_factory=list)
    # What it says when there are no findings.
    well: str = ''
    values: dict[str, object] = field(default_factory=dict)

    @property
    def severity(self) -> Severity:
        return max((severity for severity, _ in self.findings), default=Severity.OK)

    @property
    def text(self) -> str:
        findings = sorted(self.findings, key=lambda finding: finding[0], reverse=True)
        return '; '.join(text for _, text in findings) or self.well

    def message(self, node_name: str) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=LEVELS[self.severity],
            name=f'{node_name}: {self.part}',
            message=self.text,
            hardware_id=node_name,
            values=[KeyValue(key=key, value=str(value)) for key, value in self.values.items()],
        )


def joined(statuses: Iterable[Status]) -> list[Status]:
    """Return one status for each part, in the order of their first mention."""
    parts: dict[str, Status] = {}
    for status in statuses:
        whole = parts.setdefault(status.part, Status(status.part))
        whole.findings += status.findings
        whole.values |= status.values
        whole.well = whole.well or status.well
    return list(parts.values())

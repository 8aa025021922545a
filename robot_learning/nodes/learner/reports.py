"""/diagnostics and ~/metrics, gathered from every part once a second."""

from diagnostic_msgs.msg import DiagnosticArray

from robot_learning.nodes.learner.outlets import NamedValues, Outlet
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.status import Status, joined

REPORT_SECONDS = 1.0


class Reports(NodePart):
    def setup(self) -> None:
        self._metrics = NamedValues(self.node, '~/metrics')
        self._diagnostics = Outlet(self.node, DiagnosticArray, '/diagnostics', 10)
        self._next_report = 0.0
        self.latest: list[Status] = []

    def tick(self, now: float) -> None:
        if now < self._next_report:
            return
        self._next_report = max(self._next_report + REPORT_SECONDS, now)
        parts, stamp = self.learner.parts, self.node.get_clock().now().to_msg()
        if self._metrics.wanted():
            values = {name: n for each in parts for name, n in each.metrics().items()}
            self._metrics.publish((stamp.sec, stamp.nanosec, ''), list(values), values.values())
        self.latest = joined(status for each in parts for status in each.statuses())
        if self._diagnostics.wanted():
            name = self.node.get_fully_qualified_name()
            report = DiagnosticArray(status=[status.message(name) for status in self.latest])
            report.header.stamp = stamp
            self._diagnostics.publish(report)

"""What a learner does besides learning. They are made and called in this order."""

from robot_learning.nodes.learner.alarms import Alarms
from robot_learning.nodes.learner.contradictions import Contradictions
from robot_learning.nodes.learner.editing import Editing
from robot_learning.nodes.learner.fleet import Fleet
from robot_learning.nodes.learner.gamepad import Gamepad
from robot_learning.nodes.learner.health import Health
from robot_learning.nodes.learner.input_findings import InputFindings
from robot_learning.nodes.learner.latched_labels import LatchedLabels
from robot_learning.nodes.learner.marker import Markers
from robot_learning.nodes.learner.outputs import Outputs
from robot_learning.nodes.learner.overview import Overview
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.reports import Reports
from robot_learning.nodes.learner.services import Services
from robot_learning.nodes.learner.teaching import Teaching

PARTS: list[type[NodePart]] = [
    Outputs,
    Alarms,
    Editing,
    Services,
    InputFindings,
    Health,
    Contradictions,
    Fleet,
    LatchedLabels,
    Teaching,
    Gamepad,
    Markers,
    Reports,
    Overview,
]

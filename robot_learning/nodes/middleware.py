"""What differs between Fast DDS and the other middlewares, and when a new process hears more."""

import os
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier

from robot_learning.nodes.links import Link, links
from robot_learning.text import listed

UDP_PROFILE = Path(__file__).with_name('udp_only.xml')
# Fast DDS 3 renamed the variable, and its library. Kilted warns of the old name.
PROFILE_VARIABLES = 'FASTDDS_DEFAULT_PROFILES_FILE', 'FASTRTPS_DEFAULT_PROFILES_FILE'
# Fast DDS holds no more for one subscription. With a greater depth it refuses the newest.
FAST_DDS_DEPTH = 5000


def is_fast_dds() -> bool:
    return 'fastrtps' in get_rmw_implementation_identifier()


def has_own_profile() -> bool:
    """Whether the user has told Fast DDS how to carry messages."""
    given = {os.environ.get(name) for name in (*PROFILE_VARIABLES, 'FASTDDS_BUILTIN_TRANSPORTS')}
    return bool(given - {None, '', 'DEFAULT', str(UDP_PROFILE)})


def start_ros(arguments: Sequence[str] = (), context: rclpy.Context | None = None) -> None:
    """Signals stay the caller's to handle."""
    receive_by_udp()
    rclpy.init(
        args=list(arguments), context=context, signal_handler_options=SignalHandlerOptions.NO
    )


def receive_by_udp() -> None:
    """Call it before ROS starts. Publishers can go on writing to a killed node's shared memory."""
    if is_fast_dds() and not has_own_profile():
        new, old = PROFILE_VARIABLES
        is_renamed = b'/libfastdds.so' in Path('/proc/self/maps').read_bytes()
        os.environ[new if is_renamed else old] = str(UDP_PROFILE)


def usable_depth(wanted: int) -> int:
    return min(wanted, FAST_DDS_DEPTH) if is_fast_dds() else wanted


def looks_for_other_machines() -> bool:
    if os.environ.get('ROS_LOCALHOST_ONLY') == '1':
        return False
    reach = os.environ.get('ROS_AUTOMATIC_DISCOVERY_RANGE')
    return bool(os.environ.get('ROS_STATIC_PEERS')) if reach == 'LOCALHOST' else reach != 'OFF'


class Hearing(Enum):
    """Whether a node finds the publishers that it needs."""

    SOME = auto()
    NO_LONGER = auto()
    NEVER = auto()


class Network:
    """Make it before the node. DDS uses only the addresses that were there at that moment.

    Fast DDS uses them all, and loopback too, so a new process loses nobody. Cyclone DDS uses one,
    or else loopback, so a new process may lose the nodes that began on another.
    """

    def __init__(self) -> None:
        self._before = links()
        self._first = {link for link in self._before if link.running}
        self._uses_all = is_fast_dds()

    def has_lost_its_address(self) -> bool:
        """Cyclone DDS cannot then be shut down: it waits for a packet that it sends to itself."""
        return not self._uses_all and bool(self._lost(links()))

    def reason_to_restart(self, hearing: Hearing) -> str:
        """Return why a new process may hear more, once the links are the same in two calls."""
        before, now = self._before, links()
        self._before = now
        if now != before:
            return ''
        if hearing is not Hearing.SOME and not self._uses_all and (lost := self._lost(now)):
            return f'The address {listed(lost)} is gone, and DDS would use no other.'
        known = {link.address for link in self._first}
        new = [link for link in now if link.running and link.address not in known]
        if cures := sorted(link.address for link in new if self._may_cure(link, hearing)):
            return f'The machine has a new address, {listed(cures)}, which DDS does not use.'
        return ''

    def _lost(self, now: set[Link]) -> list[str]:
        """A link that is only down keeps its address, and DDS recovers when it is back."""
        return sorted({link.address for link in self._first} - {link.address for link in now})

    def _may_cure(self, new: Link, hearing: Hearing) -> bool:
        if hearing is Hearing.NEVER:
            return True
        if not new.leads_outside:
            return False
        if self._uses_all:
            return looks_for_other_machines()
        began_alone = not any(link.leads_outside for link in self._first)
        return began_alone and hearing is Hearing.NO_LONGER

"""The machine's IPv4 addresses, each with its link."""

import array
import fcntl
import socket
import struct
from contextlib import suppress
from typing import NamedTuple

# From Linux's netdevice(7). A `struct ifreq` is a name and then a union, whose largest member
# sets its size.
LIST_ADDRESSES, GET_FLAGS = 0x8912, 0x8913
LOOPBACK, RUNNING = 0x8, 0x40
REQUEST_BYTES, NAME_BYTES = struct.calcsize('16sLLHBBB0L'), 16
MOST_ADDRESSES = 256
# How Docker, Podman, Kubernetes, LXC, libvirt, VMware and VirtualBox name their private networks.
GUEST_LINKS = ('docker', 'br-', 'podman', 'cni', 'flannel', 'lxc', 'lxd', 'virbr', 'vmnet', 'vbox')


class Link(NamedTuple):
    name: str
    address: str
    running: bool = True

    @property
    def leads_outside(self) -> bool:
        return not self.name.startswith(GUEST_LINKS)


def links() -> set[Link]:
    """Return all but loopback."""
    found = set()
    table = array.array('B', bytes(MOST_ADDRESSES * REQUEST_BYTES))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        request = struct.pack('iP', len(table), table.buffer_info()[0])
        filled, _ = struct.unpack('iP', fcntl.ioctl(probe, LIST_ADDRESSES, request))
        for start in range(0, filled, REQUEST_BYTES):
            entry = table[start : start + REQUEST_BYTES].tobytes()
            # A link may vanish between the two questions.
            with suppress(OSError):
                (flags,) = struct.unpack_from('H', fcntl.ioctl(probe, GET_FLAGS, entry), NAME_BYTES)
                if not flags & LOOPBACK:
                    name = entry[:NAME_BYTES].partition(b'\0')[0].decode(errors='replace')
                    address = socket.inet_ntoa(entry[NAME_BYTES + 4 : NAME_BYTES + 8])
                    found.add(Link(name, address, bool(flags & RUNNING)))
    return found

"""The machine's network addresses. DDS uses only those that were there when its process began."""

import array
import fcntl
import socket
import struct
from contextlib import suppress

# From Linux's netdevice(7). A `struct ifreq` is a name and then a union, whose largest member
# sets its size.
LIST_ADDRESSES, GET_FLAGS = 0x8912, 0x8913
LOOPBACK, RUNNING = 0x8, 0x40
REQUEST_BYTES, NAME_BYTES = struct.calcsize('16sLLHBBB0L'), 16
MOST_ADDRESSES = 256


def usable_addresses() -> set[str]:
    """Return the IPv4 addresses of the links that are running, but for loopback."""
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
                if flags & RUNNING and not flags & LOOPBACK:
                    found.add(socket.inet_ntoa(entry[NAME_BYTES + 4 : NAME_BYTES + 8]))
    return found


class AddressWatch:
    """Make it before ROS starts. An address that goes and comes back is no news: DDS recovers."""

    def __init__(self) -> None:
        self._known = usable_addresses()
        self._new: set[str] = set()

    def gained(self) -> set[str]:
        """Return the new addresses, once they have been the same in two calls."""
        before, self._new = self._new, usable_addresses() - self._known
        return self._new if self._new == before else set()

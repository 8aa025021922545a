"""Two network namespaces, whose only link is to each other."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

ADDRESSES = '192.0.2.1', '192.0.2.2'
# With a shared /dev/shm or machine id, DDS would take the two for one host and bypass the link.
BOOT = """
mount -t tmpfs shm /dev/shm && ip link set lo up || exit
if [ -e /etc/machine-id ]; then
  tr -d - </proc/sys/kernel/random/uuid >/dev/shm/id && mount --bind /dev/shm/id /etc/machine-id
fi
echo up && exec cat
"""
LOSS = """
add table netdev link
add chain netdev link arriving {{ type filter hook ingress device wire priority 0; }}
add rule netdev link arriving numgen random mod 100 < {percent} drop
"""


class Host:
    def __init__(self):
        self.process = subprocess.Popen(
            ['unshare', '--net', '--mount', 'sh', '-c', BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if (said := self.process.stdout.readline().strip()) != 'up':
            self.process.communicate()
            pytest.skip(f'network namespaces cannot be made here: {said}')
        self.enter = ['nsenter', '--target', str(self.process.pid), '--net', '--mount']

    def ip(self, command):
        return subprocess.run([*self.enter, 'ip', *command.split()]).returncode == 0

    def is_linked(self):
        return b'state UP' in subprocess.check_output([*self.enter, 'ip', 'link', 'show', 'wire'])

    def lose(self, percent):
        """Drop this share of the packets that arrive."""
        rules = LOSS.format(percent=percent)
        if subprocess.run(
            [*self.enter, 'env', 'nft', '-f', '-'], input=rules, text=True
        ).returncode:
            pytest.skip('packet loss needs nftables')

    def prefix(self, *peers):
        """Return the start of a command that runs a node here, which looks for these addresses."""
        return [
            *self.enter,
            'env',
            '-u',
            'ROS_LOCALHOST_ONLY',
            f'ROS_STATIC_PEERS={";".join(peers)}',
        ]


@contextmanager
def linked_hosts(ros):
    if not all(map(shutil.which, ('ip', 'unshare', 'nsenter'))):
        pytest.skip('network namespaces need iproute2 and util-linux')
    pair = Host(), Host()
    try:
        if not pair[0].ip(f'link add wire type veth peer name wire netns {pair[1].process.pid}'):
            pytest.skip('this kernel makes no veth links')
        for host, address in zip(pair, ADDRESSES):
            assert host.ip(f'address add {address}/29 dev wire') and host.ip('link set wire up')
        # Fast DDS uses only links that run when it starts, and a new one takes up to a second.
        ros.wait_for(lambda: all(host.is_linked() for host in pair))
        yield pair
    finally:
        for host in pair:
            host.process.communicate()

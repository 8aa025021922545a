"""When a new process would hear more. `test_across_hosts.py` has real links."""

import os
from pathlib import Path

import pytest

from robot_learning.nodes import middleware
from robot_learning.nodes.links import Link
from robot_learning.nodes.middleware import PROFILE_VARIABLES, UDP_PROFILE, Hearing, Network

WIFI, OTHER_WIFI = Link('wlan0', '192.0.2.1'), Link('wlan0', '192.0.2.9')
WIRE, DOCKER = Link('eth0', '198.51.100.1'), Link('docker0', '172.17.0.1')
ALWAYS, DEAF, NEVER_HEARD = set(Hearing), {Hearing.NO_LONGER, Hearing.NEVER}, {Hearing.NEVER}


def restarts(monkeypatch, fast_dds, first, then):
    """Return the states of hearing in which this change of links leads to a restart."""
    monkeypatch.setattr(middleware, 'is_fast_dds', lambda: fast_dds)
    monkeypatch.setattr(middleware, 'links', lambda: first)
    network = Network()
    monkeypatch.setattr(middleware, 'links', lambda: then)
    assert not network.reason_to_restart(Hearing.NEVER), 'the links may still be changing'
    return set(filter(network.reason_to_restart, Hearing))


@pytest.mark.parametrize(
    ('first', 'then', 'on_fast_dds', 'on_cyclone'),
    [
        (set(), {WIFI}, ALWAYS, DEAF),
        ({WIFI._replace(running=False)}, {WIFI}, ALWAYS, DEAF),
        ({WIRE}, {WIRE, WIFI}, ALWAYS, NEVER_HEARD),
        ({WIFI}, {OTHER_WIFI}, ALWAYS, DEAF),
        ({WIFI}, {WIFI, DOCKER}, NEVER_HEARD, NEVER_HEARD),
        ({WIFI}, set(), set(), DEAF),
        ({WIFI}, {WIFI._replace(running=False)}, set(), set()),
    ],
)
def test_a_restart_comes_only_where_it_may_help(monkeypatch, first, then, on_fast_dds, on_cyclone):
    monkeypatch.setattr(os, 'environ', {})
    assert restarts(monkeypatch, True, first, then) == on_fast_dds
    assert restarts(monkeypatch, False, first, then) == on_cyclone


def test_a_learner_that_keeps_to_its_machine_needs_no_new_address(monkeypatch):
    monkeypatch.setattr(os, 'environ', {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'})
    assert restarts(monkeypatch, True, set(), {WIFI}) == NEVER_HEARD


@pytest.mark.parametrize('name', [*PROFILE_VARIABLES, 'FASTDDS_BUILTIN_TRANSPORTS'])
def test_the_profile_gives_way_to_the_users(monkeypatch, name):
    monkeypatch.setattr(middleware, 'is_fast_dds', lambda: True)
    monkeypatch.setattr(os, 'environ', {name: 'own'})
    middleware.receive_by_udp()
    assert os.environ == {name: 'own'}
    os.environ[name] = ''
    middleware.receive_by_udp()
    assert list(filter(None, os.environ.values())) == [str(UDP_PROFILE)]


def test_a_node_has_no_thread_that_looks_up_types(ros):
    sensor = ros.start('simulated_sensor', {})
    ros.wait_for(lambda: 'simulated_sensor' in ros.node.get_node_names())
    threads = [own.read_text() for own in Path(f'/proc/{sensor.popen.pid}/task').glob('*/comm')]
    assert len(threads) > 1 and not [name for name in threads if name.startswith('dds.tls')]

"""Keeps test processes on this machine and apart from one another, and watches for skips."""

import fcntl
import gc
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

# Higher ids use ports in Linux's ephemeral range; the lowest are the ones people pick.
DOMAIN_IDS = range(30, 102)
SHARED = Path(__file__).resolve().parents[2] / 'shared'
# What no package can supply: a ROS distribution, privileges, and data from outside the repository.
EXPECTED_SKIPS = re.compile(f'launch_ros|cannot be (made|mounted) here|{re.escape(str(SHARED))}')

os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST',
    ROS_PYTHON_CHECK_FIELDS='1',
    OMP_NUM_THREADS='1',
    OPENBLAS_NUM_THREADS='1',
    MKL_NUM_THREADS='1',
)
# A run in a shell's background ignores SIGINT, and so would the processes that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.pop('ROS_STATIC_PEERS', None)
if os.environ.get('ROS_DISTRO') == 'humble':
    os.environ['ROS_LOCALHOST_ONLY'] = '1'


def pytest_addoption(parser):
    parser.addoption('--strict-skips', action='store_true', help='fail on an unexpected skip')


def pytest_collection_finish():
    """Each full collection would otherwise visit every test and all that they import."""
    gc.freeze()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin('terminalreporter')
    if not session.config.getoption('strict_skips') or reporter is None:
        return
    for report in reporter.stats.get('skipped', []):
        *_, reason = report.longrepr
        if not EXPECTED_SKIPS.search(reason):
            reporter.write_line(f'\nUNEXPECTED SKIP {report.nodeid}: {reason}', red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure(config):
    """Claim a ROS domain. Each xdist worker does, and the lock ends with its process."""
    for domain in DOMAIN_IDS:
        path = Path(tempfile.gettempdir(), f'robot_learning_domain_{domain}.lock')
        try:
            lock = os.open(path, os.O_RDONLY | os.O_CREAT, 0o444)
        except PermissionError:
            continue
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
        else:
            os.environ['ROS_DOMAIN_ID'] = str(domain)
            return
    raise pytest.UsageError('Every ROS domain for tests is taken. Wait for other test runs to end.')


@pytest.fixture(scope='session', autouse=True)
def _ros_home(tmp_path_factory):
    os.environ['ROS_HOME'] = str(tmp_path_factory.mktemp('ros_home'))


@pytest.fixture(scope='session')
def shared_data():
    folder = SHARED / 'data'
    if not folder.is_dir():
        pytest.skip(f'the public robot data is not in {folder}')
    return folder


@pytest.fixture
def ros(tmp_path):
    """A node of the test's own in a fresh namespace: see `ros_support.Peer`."""
    pytest.importorskip('rclpy', reason='rclpy is not installed')
    from ros_support import Peer

    peer = Peer(tmp_path)
    yield peer
    peer.close()


@pytest.fixture
def learner(ros, tmp_path):
    """A learner that has yet to be started: see `nodes.learner_rig.LearnerRig`."""
    from nodes.learner_rig import LearnerRig

    return LearnerRig(ros, tmp_path / 'models' / 'model.npz')

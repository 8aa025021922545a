import re
import sys

import pytest

pytestmark = pytest.mark.slow


def test_the_demo_learns_a_new_surface_slows_on_gravel_and_exits_by_itself(ros):
    demo = ros.run(sys.executable, '-m', 'robot_learning.cli', 'demo')
    assert demo.wait() == 0, demo.output
    (new,) = re.findall(r'A new surface appears: (\w+)', demo.output)
    known = re.findall(r'knows (.*)', demo.output)
    assert new not in known[0]
    assert new in known[-1]
    assert f'It now recognises {new}' in demo.output
    ((rough, others),) = re.findall(r'slows down to (\S+) m/s on gravel, from (\S+)', demo.output)
    assert float(rough) < float(others)

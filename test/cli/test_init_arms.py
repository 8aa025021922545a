"""What `init` proposes for an arm."""

import numpy as np
import pytest
import yaml
from cli.table_making import write_table
from learning_support import command

pytestmark = pytest.mark.slow


def proposed(capsys, tmp_path, swing, *flags):
    times = np.arange(400) / 50
    angles = {f'q{joint}': swing * np.sin(joint * times + joint) for joint in (1, 2)}
    torques = {f'tau{name[1]}': np.cos(angle / swing) for name, angle in angles.items()}
    table = write_table(tmp_path / 'arm.csv', {'time': times, **angles, **torques})
    status, out, errors = command(capsys, 'init', table, '--effort', 0.01, *flags)
    assert status == 0, errors
    return yaml.safe_load(out)['/**']['ros__parameters']


@pytest.mark.parametrize(('swing', 'degrees'), [(1.0, False), (60.0, True)])
def test_it_tells_the_stage_of_angles_in_degrees(capsys, tmp_path, swing, degrees):
    quick = ['--set', 'models=[linear]', '--set', 'linear.solver=rls', '--set', 'arm.seconds=0.05']
    config = proposed(capsys, tmp_path, swing, *quick)
    assert config['features'] == ['arm']
    assert config.get('arm', {}).get('degrees', False) == degrees


def test_a_fault_detector_watches_the_efforts(capsys, tmp_path):
    config = proposed(capsys, tmp_path, 1.0, '--set', 'models=[fault_detector]')
    assert config['inputs'] == ['q1', 'q2', 'tau1', 'tau2']
    assert config['models'] == ['fault_detector'] and not {'targets', 'features'} & set(config)

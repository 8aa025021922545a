import numpy as np
import pytest
from ros_support import LATCHED, nanoseconds
from sensor_msgs.msg import BatteryState, Imu, JointState
from std_msgs.msg import String

from robot_learning.simulation.robot import SimulatedRobot


def test_it_publishes_the_seeded_robot_on_its_own_clock(ros):
    imu, battery = ros.listen(Imu, 'imu/data'), ros.listen(BatteryState, 'battery')
    wheels = ros.listen(JointState, 'joint_states')
    ros.start('simulated_sensor', {'seed': 3, 'speedup': 2})
    ros.wait_for(lambda: len(imu) >= 50 and len(wheels) >= 10 and battery)
    expected = SimulatedRobot(seed=3).drive(200)
    heard = [message.linear_acceleration.z for message in imu[-20:]]
    row = np.abs(expected.linear_acceleration[:, 2] - heard[0]).argmin()
    assert heard == pytest.approx(expected.linear_acceleration[row : row + 20, 2])
    assert set(np.diff([nanoseconds(message) for message in imu[-20:]])) == {10_000_000}
    start = nanoseconds(imu[-20]) - row * 10_000_000
    wheel_row, battery_row = ((nanoseconds(m[-1]) - start) // 10_000_000 for m in (wheels, battery))
    assert wheels[-1].name == ['left_wheel', 'right_wheel']
    assert list(wheels[-1].effort) == pytest.approx(expected.wheel_effort[wheel_row])
    assert battery[-1].current == pytest.approx(expected.current[battery_row])


def test_surface_rate_fault_and_labelling_change_while_it_runs(ros):
    ros.start('simulated_sensor', {'surface': 'tile'})
    imu, labels = ros.listen(Imu, 'imu/data'), ros.listen(String, 'terrain', LATCHED)
    assert ros.wait_for(lambda: labels)[0].data == 'tile'
    assert 'one of tour' in ros.set_parameters('simulated_sensor', {'surface': 'ice'}).reason
    changes = {'surface': 'sand', 'rate': 50, 'fault': 'stuck_sensor'}
    assert ros.set_parameters('simulated_sensor', changes).successful
    ros.wait_for(lambda: labels[-1].data == 'sand')
    ros.wait_for(lambda: imu[1:] and nanoseconds(imu[-1]) - nanoseconds(imu[-2]) == 20_000_000)
    assert imu[-1].linear_acceleration == imu[-2].linear_acceleration
    assert ros.set_parameters('simulated_sensor', {'labelling': False}).successful
    ros.wait_for(lambda: labels[-1].data == '')


def test_its_serial_lines_reach_a_serial_sensor(ros, tmp_path):
    link = tmp_path / 'board'
    link.symlink_to(tmp_path / 'left_by_a_killed_run')
    readings = ros.listen(JointState, 'serial')
    simulator = ros.start('simulated_sensor', {'serial_link': str(link), 'speed': 0})
    ros.start('serial_sensor', {'port': str(link)})
    reading = ros.wait_for(lambda: readings)[0]
    assert reading.position[reading.name.index('az')] == pytest.approx(9.81, abs=0.3)
    assert simulator.stop() == 0
    assert not link.is_symlink()

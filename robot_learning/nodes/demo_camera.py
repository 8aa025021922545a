"""The demo with a camera: the wheels teach the eyes, and the robot slows before the gravel."""

from statistics import fmean
from typing import Any

from sensor_msgs.msg import JointState

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.demo import LEARNER, ROUGH, ROUGH_THROTTLE, on_stage
from robot_learning.nodes.demo_audience import PATIENCE_SECONDS, Audience, seconds_of
from robot_learning.pictures.eye import Eye
from robot_learning.stream.wiring import Sight

TOUR = ['asphalt', ROUGH, 'grass', ROUGH]
STRETCH_SECONDS, CAMERA_RATE, CAMERA_SPEEDUP = 8.0, 5.0, 5
FEELING_STRETCHES, SEEING_STRETCHES, ARRIVALS = 8, 8, 2
# The speed on arrival is the mean of the last few readings before it.
LAST_READINGS = 4
# As config/terrain_camera.yaml, which a demo cannot count on finding.
EYES: dict[str, Any] = {
    'inputs': ['camera/image_raw'],
    'options.region': [0.2, 0.5, 0.8, 1.0],
    'label': 'learner/bayes/label.data',
    'label_delay': 2.7,
    'label_timeout': 1.0,
    'learn_when': 'joint_states.velocity[0]',
    'learn_when_min': 1.0,
    'models': ['ahead'],
    'ahead.type': 'bayes',
    'ahead.shrinkage': 1.0,
}


def _pass_stretches(audience: Audience, count: int) -> range:
    """Return their numbers. The one under way does not count."""
    numbers = range(len(audience.stretches), len(audience.stretches) + count)
    for number in numbers:
        audience.await_end_of_stretch(number)
    return numbers


def _arrival_speed(audience: Audience) -> float:
    """Show the approach to the next few stretches of rough ground."""
    speeds, stretches = list[float](), audience.stretches
    number = len(stretches)
    while len(speeds) < ARRIVALS:
        audience.await_end_of_stretch(number)
        (surface, before), (following, _) = stretches[number : number + 2]
        if following == ROUGH and len(before) > LAST_READINGS:
            speeds.append(fmean(before[-LAST_READINGS:]))
            late = before[len(before) // 2 :]
            course = ' '.join(f'{speed:.2f}' for speed in late[:: -max(len(late) // 5, 1)][::-1])
            print(f'  {surface:<8} {course} m/s | {ROUGH}', flush=True)
        number += 1
    return fmean(speeds)


def _teach_the_eyes(audience: Audience) -> None:
    known: list[str] = []

    def on_answer(message: JointState) -> None:
        audience.answered_at['eyes'] = seconds_of(message)
        known[:] = message.name or known

    audience.node.create_subscription(JointState, 'eyes/ahead/prediction', on_answer, 100)
    audience.top_speedup = CAMERA_SPEEDUP
    audience.set('simulated_sensor', camera_rate=CAMERA_RATE)
    audience.wait(PATIENCE_SECONDS, lambda: known)
    if not known:
        raise RobotLearningError(f'The camera gave no answer within {PATIENCE_SECONDS} s.')
    _pass_stretches(audience, SEEING_STRETCHES)
    print(f'  The eyes know {", ".join(known)}, and nobody labelled a picture.')


def run_camera_demo() -> None:
    print('Loading the encoder, which is downloaded the first time (10 MB).', flush=True)
    Eye(Sight())
    simulator = {'tour': TOUR, 'tour_seconds': STRETCH_SECONDS, 'wheel_rate': 20.0, 'wander': 0.1}
    nodes = {
        'learner': {**LEARNER, 'models': ['bayes']},
        'eyes': {**EYES, 'model_file': '', 'ahead.map': ['none=1'], 'ahead.map_fallback': 1.0},
        'simulated_sensor': simulator,
    }
    with on_stage(nodes) as audience:
        audience.await_first_answer()
        print(f'The wheels learn {", ".join(dict.fromkeys(TOUR))} by their vibration.', flush=True)
        _pass_stretches(audience, FEELING_STRETCHES)
        audience.set('learner', learning=False)
        print(f'They slow the robot on {ROUGH}, but only once it is there. Its last 4 s before:')
        blind = _arrival_speed(audience)
        print(
            'A camera comes on. What the wheels feel labels what it saw 2.7 s earlier.', flush=True
        )
        _teach_the_eyes(audience)
        print(f'Now the eyes hold the throttle too: {ROUGH_THROTTLE:.0%} with {ROUGH} ahead.')
        audience.set('eyes', **{'ahead.map': LEARNER['bayes']['map'], 'learning': False})
        seeing = _arrival_speed(audience)
        print(f'It now reaches the {ROUGH} at {seeing:.2f} m/s, and did at {blind:.2f} m/s.')

"""`python -m benchmarks.node_camera`: camera.yaml, taught at 640 x 480 and 30 Hz."""

import struct
import time
from argparse import ArgumentParser
from array import array
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import String

from benchmarks.data import shipped
from benchmarks.node_rig import Tap, cpu_seconds, megabytes, open_rig, print_rows, verdict
from robot_learning.simulation.camera import view
from robot_learning.simulation.surfaces import SURFACES

RATE, HEIGHT, WIDTH = 30, 480, 640


class Camera:
    """The simulator's pictures, enlarged. Each is stamped with the moment of its publishing."""

    def __init__(self, node: Node, quality: Any = 5) -> None:
        self._publisher = node.create_publisher(Image, 'camera/image_raw', quality)
        blank = Image(height=HEIGHT, width=WIDTH, encoding='rgb8', step=3 * WIDTH)
        blank.data = array('B', b'\1' * (3 * WIDTH * HEIGHT))
        self._message = bytearray(serialize_message(blank))
        start = self._message.index(b'\1' * 100)
        self._pixels = np.ndarray((HEIGHT // 4, 4, WIDTH, 3), np.uint8, self._message, start)
        self.sent = 0

    def show(self, surface: str, seconds: float) -> None:
        start = time.monotonic()
        for number in range(round(RATE * seconds)):
            small = view(self.sent / RATE, self.sent / RATE, lambda _: surface)
            self._pixels[:] = small.repeat(4, axis=1)[:, None]
            time.sleep(max(start + number / RATE - time.monotonic(), 0))
            struct.pack_into('<iI', self._message, 4, *divmod(time.time_ns(), 10**9))
            self._publisher.publish(bytes(self._message))
            self.sent += 1


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument('--seconds', type=float, default=60.0)
    parser.add_argument('--best-effort', action='store_true', help='publish as many drivers do')
    given = parser.parse_args()
    seconds, quality = given.seconds, qos_profile_sensor_data if given.best_effort else 5
    with open_rig() as rig, rig.learner(shipped('camera').given) as process:
        camera = Camera(rig.node, quality)
        labels = rig.node.create_publisher(String, 'label', 10)
        answers = Tap(rig.node, 'learner/bayes/prediction')

        def teach(surface: str, seconds: float) -> list[float]:
            labels.publish(String(data=surface))
            camera.show(surface, seconds)
            return answers.delays()

        rig.wait_for(lambda: teach('asphalt', 0.5))
        sent, used, start = camera.sent, cpu_seconds(process), time.monotonic()
        delays = [own for name in 2 * [*SURFACES] for own in teach(name, seconds / 10)]
        load = (cpu_seconds(process) - used) / (time.monotonic() - start)
        share, peak = len(delays) / (camera.sent - sent), megabytes(process, 'VmHWM')
        usual, slow = np.percentile(delays, [50, 99])
        learned = rig.metrics()['samples_learned']
    print_rows(
        [
            (
                'frames answered',
                f'{share:.1%}; {learned:,.0f} learned',
                '',
                verdict('all', share > 0.99),
            ),
            ('CPU', f'{load:.2f} of a core', '', verdict('0.5', load <= 0.5)),
            ('peak memory, five classes', f'{peak:.0f} MB', '', verdict('300 MB', peak <= 300)),
            ('delay: median; 99%', f'{usual:.0f}; {slow:.0f} ms', '', verdict('60 ms', slow <= 60)),
        ]
    )


if __name__ == '__main__':
    main()

"""The nodes that the learner is measured against: `python -m benchmarks.node_peers empty|river`."""

import signal
import sys
from collections import deque
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

QUEUE_SIZE = 10_000
WINDOW_ROWS, ROWS_BETWEEN_SAMPLES, BANDS = 1700, 200, 8


class EmptyNode(Node):
    def __init__(self) -> None:
        super().__init__('empty')
        self.create_subscription(Imu, 'imu/data', lambda message: None, QUEUE_SIZE)


class RiverNode(Node):
    """The learner's job as one would write it, with NumPy for the window.

    It does less: no PCA, naive Bayes for full covariances, k-means for the mixture, no rehearsal
    and no saving.
    """

    def __init__(self) -> None:
        from river import cluster, linear_model, naive_bayes, preprocessing

        super().__init__('river')
        self._scaler, self._clusters = preprocessing.StandardScaler(), cluster.KMeans(8, seed=0)
        self._classifiers = {
            'bayes': naive_bayes.GaussianNB(),
            'logistic': linear_model.SoftmaxRegression(),
        }
        self._outputs = {
            name: self.create_publisher(JointState, f'learner/{name}/prediction', QUEUE_SIZE)
            for name in (*self._classifiers, 'gmm')
        }
        self._window: deque[tuple[float, ...]] = deque(maxlen=WINDOW_ROWS)
        self._rows, self._label = 0, ''
        self.create_subscription(Imu, 'imu/data', self._on_row, QUEUE_SIZE)
        self.create_subscription(String, 'terrain', self._on_label, 10)

    def _on_label(self, message: String) -> None:
        self._label = message.data

    def _on_row(self, imu: Imu) -> None:
        gyro, force = imu.angular_velocity, imu.linear_acceleration
        self._window.append((gyro.x, gyro.y, gyro.z, force.x, force.y, force.z))
        self._rows += 1
        if self._rows < WINDOW_ROWS or self._rows % ROWS_BETWEEN_SAMPLES:
            return
        features = self._features()
        self._scaler.learn_one(features)
        x = self._scaler.transform_one(features)
        answers = {name: model.predict_proba_one(x) for name, model in self._classifiers.items()}
        answers['gmm'] = {str(self._clusters.predict_one(x)): 1.0}
        for name, shares in answers.items():
            values = [float(share) for share in shares.values()]
            message = JointState(header=imu.header, name=list(shares), position=values)
            self._outputs[name].publish(message)
        self._clusters.learn_one(x)
        if self._label:
            for model in self._classifiers.values():
                model.learn_one(x, self._label)

    def _features(self) -> dict[int, float]:
        rows = np.array(self._window)
        power = np.abs(np.fft.rfft(rows, axis=0)[1:]) ** 2
        bands = [band.mean(axis=0) for band in np.array_split(power, BANDS)]
        logs = np.log(np.concatenate([rows.std(axis=0), *bands]) + 1e-12)
        return dict(enumerate([*rows.mean(axis=0).tolist(), *logs.tolist()]))


if __name__ == '__main__':
    # A run in a shell's background ignores SIGINT, and passes that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rclpy.init()
    # A KeyboardInterrupt that lands in rclpy's C++ comes out as a RuntimeError.
    with suppress(KeyboardInterrupt, ExternalShutdownException, RuntimeError):
        rclpy.spin({'empty': EmptyNode, 'river': RiverNode}[sys.argv[1]]())

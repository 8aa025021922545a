import time

import numpy as np
import pytest
from pictures.picture_making import image
from recordings.bag_making import STORE
from sensor_msgs.msg import Image

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.messages.schema import schema_of_class
from robot_learning.pictures.worker import PictureWorker
from robot_learning.stream.wiring import Sight

pytestmark = pytest.mark.slow
RAW = bytes(STORE.serialize_cdr(image(0, np.zeros((4, 4, 3), np.uint8)), 'sensor_msgs/msg/Image'))


def answered(encoder, ages):
    """Return which of some frames that came together are encoded, and the count of the rest."""
    worker, now = PictureWorker(Sight(encoder), schema_of_class(Image)), time.time()
    worker.put([(now - age, str(number), RAW) for number, age in enumerate(ages)])
    worker.wait(60)
    worker.close()
    return [int(number) for _, number, _ in worker.take()[0]], worker.dropped


def test_stale_frames_give_way_to_the_newest(encoder):
    assert answered(encoder, [3, 2, 1]) == ([2], 2)


def test_fresh_frames_wait_as_far_as_their_bytes_allow(encoder, monkeypatch):
    assert answered(encoder, [-600] * 3) == ([0, 1, 2], 0)
    monkeypatch.setattr(limits, 'WAITING_PICTURE_BYTES', 2 * len(RAW))
    assert answered(encoder, [-600] * 3) == ([1, 2], 1)


def test_a_failure_to_load_reaches_the_caller(tmp_path):
    with pytest.raises(RobotLearningError, match='is no file'):
        answered(str(tmp_path / 'absent.onnx'), [0])

"""Why one picture cannot be used. It is skipped and counted, and the rest go on."""

from robot_learning import limits
from robot_learning.errors import RobotLearningError

BROKEN, HUGE, UNKNOWN = 'broken picture', 'huge picture', 'unknown picture encoding'


class BadPictureError(RobotLearningError):
    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason


def require_usable_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise BadPictureError(BROKEN, 'it has no pixels')
    if width * height > limits.PICTURE_PIXELS or max(width, height) > limits.PICTURE_SIDE:
        raise BadPictureError(
            HUGE,
            f'it is over the limit of {limits.PICTURE_PIXELS:,} pixels, '
            f'or of {limits.PICTURE_SIDE:,} along a side',
        )

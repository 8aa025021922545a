"""q and -q are one attitude, and a sensor may send either."""

from typing import Any


def is_reversed(x: Any, y: Any, z: Any, w: Any) -> Any:
    """Whether to negate a quaternion, or each of many, so that equal attitudes have equal numbers.

    Any such rule jumps somewhere. The sign of w alone would jump at every half turn, where
    upside-down sensors and robots that face back stay, so the other parts tilt the boundary away
    from right angles. Four numbers that are not of unit length are no attitude.

    >>> is_reversed(0, 0, 0, -1), is_reversed(0, 0, 1, -0.01), is_reversed(0, 0, 0, -5)
    (True, False, False)
    """
    square = x * x + y * y + z * z + w * w
    return (w + 0.2 * x + 0.1 * y + 0.3 * z < 0) & (square > 0.9) & (square < 1.1)

"""Limits that keep time and memory bounded. docs/limits.md explains each."""

from robot_learning.errors import RobotLearningError

COLUMNS = 8192
COVARIANCE_COLUMNS = 2048
POLYNOMIAL_COLUMNS = 4096
NETWORK_WEIGHTS = 250_000
WINDOW_SECONDS = 600.0
WINDOW_VALUES = 4_000_000
SAMPLE_RATE = 500_000
MEMORY_VALUES = 2_000_000
WAITING_SAMPLES = 20_000
SERIAL_LINE_BYTES = 4096
TABLE_LINE_CHARACTERS = 1_000_000
PICTURE_PIXELS, PICTURE_SIDE = 64_000_000, 32_768
PICTURE_FILE_BYTES = 256 * 2**20
WAITING_PICTURE_BYTES = 32 * 2**20
ENCODED_PICTURE_BYTES = 2**30
LABEL_CHARACTERS = 200
CONFIG_BYTES = 2**20
MODEL_FILE_BYTES = 512 * 2**20
# Larger magnitudes are sentinels or corruption (FLT_MAX, 1e300), and their squares overflow.
LARGEST_VALUE = 1e30


def require_within(count: float, limit: float, what: str, remedy: str) -> None:
    """Refuse a size past its limit, naming both."""
    if count > limit:
        raise RobotLearningError(f'{what}: {count:,} is over the limit of {limit:,}. {remedy}')

"""Pictures become rows of numbers, ahead of all else. Only that needs the `camera` extra."""

import os

# Otherwise onnxruntime gives the machine an id, and reports to its makers from the robot.
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')

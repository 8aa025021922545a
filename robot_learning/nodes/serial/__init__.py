"""The `serial_sensor` node."""

# An alarm on whatever a microcontroller prints. For serial.launch.py.
/**:
  ros__parameters:
    inputs: ['serial.position']
    models: [fault_detector]
    fault_detector: {alarm_after: 60.0}
    model_file: '~/.ros/robot_learning/{namespace}/serial_detector.npz'

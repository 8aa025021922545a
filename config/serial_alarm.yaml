# An alarm on whatever a microcontroller prints. For serial.launch.py.
/**:
  ros__parameters:
    inputs: ['serial.position']
    features: [window, scale]
    models: [gmm]
    window: {seconds: 0.5, every: 0.1, bands: 4}
    gmm: {alarm: true, alarm_after: 60.0}
    model_file: '~/.ros/robot_learning/{namespace}/serial_alarm.npz'

# An alarm on whatever a microcontroller prints. For serial.launch.py.
/**:
  ros__parameters:
    inputs: ['serial.position']
    models: [fault_detector, gmm]
    fault_detector: {alarm_after: 60.0}
    model_file: '~/.ros/robot_learning/{namespace}/serial_faults.npz'
    # The rest serves those who listen on ~/gmm/alarm. The fault detector needs no stage.
    features: [window, scale]
    window: {seconds: 0.5, every: 0.1, bands: 4}
    gmm: {alarm: true, alarm_after: 60.0}

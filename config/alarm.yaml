# Notice that the robot feels wrong. It learns what is normal for `alarm_after` seconds, which
# should take it over all its usual ground, and raises alarms from then on.
/**:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    models: [fault_detector, gmm]
    fault_detector: {alarm_after: 300.0}
    model_file: '~/.ros/robot_learning/{namespace}/{node}_faults.npz'
    # The rest serves those who listen on ~/gmm/alarm. The fault detector needs no stage.
    features: [window, scale]
    window: {seconds: 0.5, every: 0.1, bands: 4}
    gmm: {components: 8, alarm: true, alarm_after: 300.0}

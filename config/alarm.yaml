# Notice that the robot feels wrong. It learns what is normal for `alarm_after` seconds of
# driving, which should take it over all its usual ground, and raises alarms from then on.
/**:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    models: [fault_detector]
    fault_detector: {alarm_after: 300.0}
    model_file: '~/.ros/robot_learning/{namespace}/{node}_detector.npz'

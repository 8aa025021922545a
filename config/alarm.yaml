# Notice that the robot feels wrong. It learns what is normal for `alarm_after` seconds, which
# should take it over all its usual ground, and raises alarms from then on.
/**:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    features: [window, scale]
    models: [gmm]
    # A short window shows a fault sooner.
    window: {seconds: 0.5, every: 0.1, bands: 4}
    gmm: {components: 8, alarm: true, alarm_after: 300.0}

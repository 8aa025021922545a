# Tell surfaces apart by how the robot shakes and how hard its wheels work, with nothing to tune.
# Teach by publishing the surface's name on `terrain`.
/**:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    label: 'terrain.data'
    features: [window]
    models: [auto]
    window:
      seconds: 1.7
      statistics: [mean, log_deviation, bands, tapered_bands, shape, steps, correlations]

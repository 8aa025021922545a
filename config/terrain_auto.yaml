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
    # `auto` has a memory of its own. This keeps the model file under 30 MB, even during a refit.
    memory_size: 3000
    window:
      seconds: 1.7
      statistics: [mean, log_deviation, bands, tapered_bands, shape, steps, correlations]

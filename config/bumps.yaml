# Bumps of the simulated robot, as events. See docs/events.md.
/**:
  ros__parameters:
    inputs: ['imu/data.linear_acceleration', 'imu/data.angular_velocity']
    label: 'bump.data'
    features: [window]
    models: [auto]
    window:
      seconds: 0.1                    # shorter than a bump
      every: 0.02
      statistics: [mean, log_deviation, min, max]
    auto:
      background: normal

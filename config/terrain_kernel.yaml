# As terrain.yaml, with curved class boundaries. It pays most on ground that was driven before.
/**:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    label: 'terrain.data'
    features: [window, scale, kernel]
    models: [bayes]
    window: {seconds: 1.7, every: 0.2}
    kernel: {components: 768, width: 1.5, keep_inputs: true}
    # One covariance for all classes: there are too many features for one each.
    bayes: {shrinkage: 1.0}
    memory_size: 20000

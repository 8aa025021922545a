# Tell surfaces apart by how the robot shakes and how hard its wheels work.
# Teach by publishing the surface's name on `terrain`.
/**:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    label: 'terrain.data'
    features: [window, scale, pca]
    models: [bayes, logistic, gmm]
    window: {seconds: 1.7, every: 0.2}
    pca: {components: 16}
    # The classifiers read all the features: quiet directions tell surfaces apart too.
    bayes: {input: scale}
    logistic: {input: scale}
    gmm: {components: 8}

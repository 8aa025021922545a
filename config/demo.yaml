# The learner for the simulated robot of demo.launch.py.
/**/learner:
  ros__parameters:
    inputs:
      - 'imu/data.angular_velocity'
      - 'imu/data.linear_acceleration'
      - 'joint_states.velocity'
      - 'joint_states.effort'
    label: 'terrain.data'
    targets: ['battery.current']
    features: [window, scale, pca]
    models: [bayes, logistic, gmm, linear]
    bayes: {input: scale}
    logistic: {input: scale}
    gmm: {components: 5}
    linear: {input: scale, solver: rls}
    # Simulated ground must not end up in a real robot's model.
    model_file: '~/.ros/robot_learning/{namespace}/demo.npz'

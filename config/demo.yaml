# The learner for the simulated robot of demo.launch.py.
/**:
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
    bayes:
      input: scale
      steady: true
      # The throttle of the simulated robot.
      map: ['asphalt=1', 'tile=1', 'gravel=0.5', 'grass=1', 'sand=1']
      map_fallback: 0.5
    logistic: {input: scale}
    gmm: {components: 5}
    linear: {input: scale, solver: rls}
    # Simulated ground must not end up in a real robot's model.
    model_file: '~/.ros/robot_learning/{namespace}/demo.npz'

# An arm's torques from a table of joint positions, velocities and accelerations.
/**:
  ros__parameters:
    inputs: ['position*', 'velocity*', 'acceleration*']
    targets: ['torque*']
    features: [scale, kernel]
    models: [linear]
    kernel: {components: 512, keep_inputs: true, width: 2.0}
    linear: {solver: rls}

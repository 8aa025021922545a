# An arm's joint torques from its joint states, with nothing to tune.
/**:
  ros__parameters:
    inputs: ['joint_states.position', 'joint_states.velocity']
    targets: ['joint_states.effort']
    features: [arm]
    models: [auto]

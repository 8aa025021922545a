# An arm's joint torques from its joint states.
/**:
  ros__parameters:
    inputs: ['joint_states.position', 'joint_states.velocity']
    targets: ['joint_states.effort']
    # Gravity acts through the sines and cosines of the angles, and inertia through acceleration.
    features: [derivative, sincos, scale]
    models: [linear]
    derivative: {columns: ['joint_states.velocity*']}
    sincos: {columns: ['joint_states.position*']}
    linear: {solver: rls}

# The wheels teach the eyes: the camera learns the ground ahead from what the robot then feels.
# Run it with name:=eyes, beside a learner that knows the surfaces, such as terrain.yaml's.
/**:
  ros__parameters:
    inputs: ['camera/image_raw']
    options:
      region: [0.2, 0.5, 0.8, 1.0]  # The ground that the wheels are about to cross.
    label: 'learner/bayes/label.data'
    # The seconds from seeing the middle of that region to reaching it, plus half of the window.
    label_delay: 2.7
    label_timeout: 1.0
    # A robot that stands or reverses never reaches what it sees. This is in rad/s.
    learn_when: 'joint_states.velocity[0]'
    learn_when_min: 1.0
    models: [ahead]
    ahead:
      type: bayes
      shrinkage: 1.0
      # The share of its speed that the robot should drive at.
      map: ['asphalt=1', 'tile=1', 'gravel=0.5', 'grass=1', 'sand=1']

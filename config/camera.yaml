# Tell things apart by sight. Show it one, and run: robot-learning teach mug --for 5
/**:
  ros__parameters:
    inputs: [camera/image_raw]  # A sensor_msgs/Image or CompressedImage topic.
    label: 'label.data'
    memory_size: 500  # Frames are wide and much alike, and each save copies those that are kept.
    models: [bayes]
    bayes:
      shrinkage: 1.0  # One covariance for all classes, which a few pictures are enough for.

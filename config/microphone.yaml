# Tells sounds apart, from audio_common's audio_capture with format:=wave. See docs/sound.md.
/**:
  ros__parameters:
    inputs: ['audio_stamped']
    options.audio_info: 'audio_info'  # the rate, the channels and the format
    label: 'label.data'
    batch_period: 0.1                 # several messages at once cost less
    features: [window]
    models: [auto]
    window:
      seconds: 1.0
      every: 0.25
      statistics: [mel]

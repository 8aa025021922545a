# Copy a controller's steering decisions from a table of sonar ranges.
/**:
  ros__parameters:
    inputs: ['S*']
    label: 'OUTPUT'
    # Near obstacles matter most, and the logarithm spreads them out.
    features: [log, scale, kernel]
    models: [bayes]
    kernel: {components: 512, keep_inputs: true}
    bayes: {shrinkage: 1.0, priors: counts}

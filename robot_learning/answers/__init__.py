"""What a pipeline gives: samples, their predictions, and the outputs that carry those."""

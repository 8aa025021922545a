"""The models that are made of Gaussians."""

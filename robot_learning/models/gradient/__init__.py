"""The models that descend a gradient."""

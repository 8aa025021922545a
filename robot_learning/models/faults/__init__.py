"""The numerics of `fault_detector`: frames, what is normal, its limits, and taught faults."""

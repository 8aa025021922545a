"""What is done to whole models: keeping them on disk, undoing and merging."""

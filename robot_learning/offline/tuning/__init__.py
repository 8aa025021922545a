"""Try settings on held-out data: the grid, what is held out, the scores, and where trials run."""

"""How samples reach the stages and models, and how they stay consistent as both learn."""

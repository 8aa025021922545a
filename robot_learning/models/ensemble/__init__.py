"""The experts that `auto` pools, and how they are fitted, judged and weighted."""

"""Decision trees."""

from robot_learning.models.ensemble.model import EnsembleModel


class Trees(EnsembleModel):
    """Boosted trees and a random forest, for classes or numbers. They suit thresholds and rules."""

    for_classes = for_numbers = ('boosted_trees', 'forest')

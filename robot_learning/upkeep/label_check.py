"""Keep the teaching of one question out of the model of another."""

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError

# What a config calls a label that so far has come only from a file: a std_msgs/String on `label`.
LABEL_SELECTOR = 'label.data'


def require_same_labels(saved: Config, config: Config, title: str, *, named: bool) -> None:
    """Refuse a config that would teach a saved model from another label selector.

    `named` says that the user chose the file, which is then not just what a former config left.
    """
    # From a table to a robot and back, a model is read from new sources, its label among them.
    if saved.options.sources != config.options.sources:
        return
    for old, new in zip(saved.labels, config.labels):
        is_column_and_topic = ('.' in old) != ('.' in new)
        is_from_labels_file = named and LABEL_SELECTOR in (old, new)
        is_meant = old in config.options.former_labels
        if old.casefold() != new.casefold() and not (
            is_column_and_topic or is_from_labels_file or is_meant
        ):
            raise RobotLearningError(
                f'{title} was taught from the label {old!r}, and this config has {new!r}. Give '
                'it a model file of its own or, if both mean the same, set '
                f'options.former_labels: [{old!r}].'
            )

"""Notice a label that was left on while the robot went on to something else."""

import math

DISAGREEING_SECONDS, WARNING_SECONDS = 3.0, 30.0


class StaleLabelWatch:
    """A model that agreed with the label, and then names another class for seconds on end.

    The warning outlasts that, since the model soon learns to agree with a wrong label.

    >>> watch = StaleLabelWatch()
    >>> [watch.add(t, 'tile', 'tile' if t < 2 else 'gravel') for t in range(7)]
    [False, False, False, False, False, True, False]
    >>> watch.warning
    "the label is 'tile', but for 3 s it looked like 'gravel'. If it was left on, undo"
    """

    def __init__(self) -> None:
        self.label: str | None = None
        self.warning = ''
        self._agreed = False
        self._answer, self._answer_since = '', 0.0
        self._doubted_at = -math.inf

    def add(self, time: float, label: str | None, answer: str) -> bool:
        """Take a sample's label, and its answer from before learning. True starts a warning."""
        if label != self.label:
            self.label, self.warning, self._agreed = label, '', False
        if answer != self._answer:
            self._answer, self._answer_since = answer, time
        self._agreed |= answer == label
        if self._agreed and answer != label and time - self._answer_since >= DISAGREEING_SECONDS:
            is_new, self._doubted_at = not self.warning, time
            self.warning = (
                f'the label is {label!r}, but for {DISAGREEING_SECONDS:.0f} s it looked like '
                f'{answer!r}. If it was left on, undo'
            )
            return is_new
        if time - self._doubted_at > WARNING_SECONDS:
            self.warning = ''
        return False

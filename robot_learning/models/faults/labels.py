"""The labels that say that a machine is sound, and when they are believed."""

from robot_learning.text import class_key

# An alarm can be marked as false for this long after it ends.
REMEMBERED_SECONDS = 30.0
FALSE_ALARM = 'false_alarm'
_FALSE_ALARMS = frozenset(map(class_key, (FALSE_ALARM, 'false_positive', 'false_alert')))
_SOUND = _FALSE_ALARMS | {
    *map(class_key, ('normal', 'ok', 'okay', 'healthy', 'good', 'fine', 'nominal')),
    *map(class_key, ('none', 'no_fault', 'fault_free', 'no_alarm', 'false', '0', '0.0')),
}


def says_false_alarm(label: str | None) -> bool:
    """Whether a label says so, however it is typed.

    >>> says_false_alarm('False-Alarm!'), says_false_alarm('normal')
    (True, False)
    """
    return label is not None and class_key(label) in _FALSE_ALARMS


def says_sound(label: str | None) -> bool:
    return label is not None and class_key(label) in _SOUND


class Marks:
    """Follows an operator's labels beside the alarm, since a label may have been left on.

    A label vouches for an alarm only if it was given for it: `false_alarm` at about that time, or
    `normal` after the alarm had begun.
    """

    def __init__(self) -> None:
        # The label of the frame being filled, and that of the one before.
        self.label: str | None = None
        self.last_label: str | None = None
        self.changed = self.vouches = False
        # Whether the present label was on when an alarm began that it does not vouch for.
        self.contradicted = False
        # Whether the present alarm has been marked as a fault, or began under a label left on.
        self._real = self._unmeant = self._alarmed = False
        self._quiet_seconds = 0.0

    def close_frame(self, fault: bool, alarmed: bool, seconds: float) -> None:
        label, self.label = self.label, None
        self.changed, self.last_label = label != self.last_label, label
        if label is None and not (self.changed or alarmed or self._alarmed):
            return
        self._real = alarmed and (self._real or fault)
        self._unmeant &= alarmed
        self._quiet_seconds = 0.0 if alarmed or self.changed else self._quiet_seconds + seconds
        if self.changed:
            answers_alarm = self._alarmed and alarmed and not (self._real or self._unmeant)
            self.vouches = says_false_alarm(label) or (answers_alarm and says_sound(label))
            self.contradicted = False
        self.vouches &= self._quiet_seconds <= REMEMBERED_SECONDS
        if alarmed and not (self.vouches or fault or self._real) and says_sound(label):
            self.contradicted = self._unmeant = True
        self._alarmed = alarmed

    @property
    def real_alarm(self) -> bool:
        """No label can excuse the end of an alarm that has been marked as a fault."""
        return self._real

"""How many rows a descending regressor may wait for, before its answers suffer."""

from robot_learning.saving.state import Saved, fields

# It takes this many rows to shorten the wait, and to try a longer one.
JUDGED_ROWS, CALM_ROWS = 16, 256
# The share by which waiting may raise the squared error, and the error that is too small to mind,
# as a share of the targets' mean square.
DEAR, CHEAP, SLIGHT = 0.06, 0.03, 0.002


class Patience(Saved):
    """Where neighbouring rows are alike, descent owes much to the very last one.

    >>> patience = Patience(512)
    >>> patience.note(rows=100, waited=9.0, fresh=3.0, size=100.0)
    >>> patience.rows
    50
    """

    saved = fields('most', 'rows', 'sums')

    def __init__(self, most: int) -> None:
        self.most = self.rows = most
        self.sums = [0.0] * 4

    def note(self, *, rows: int, waited: float, fresh: float, size: float) -> None:
        """Take a block's squared errors as answered and with no wait, and its squared targets."""
        self.sums = [a + b for a, b in zip(self.sums, (rows, waited, fresh, size))]
        count, waited, fresh, size = self.sums
        excess = waited - fresh - SLIGHT * size
        if count >= JUDGED_ROWS and excess > DEAR * fresh:
            self.rows, self.sums = max(min(self.rows, rows) // 2, 1), [0.0] * 4
        elif count >= CALM_ROWS:
            if excess < CHEAP * fresh:
                self.rows = min(2 * self.rows, self.most)
            self.sums = [0.0] * 4

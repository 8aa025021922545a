"""A sink that keeps what it is given, for the tests of sources."""


class RecordingSink:
    def __init__(self):
        self.connections = []
        self.pushes = []
        self.warnings = []
        self.skipped = []
        self.has_time = True

    def connect(self, role, selectors, columns):
        self.connections.append((role, list(selectors), list(columns)))
        return lambda *pushed: self.pushes.append((selectors[0], *pushed))

    def warn(self, text):
        self.warnings.append(text)

    def untimed(self):
        self.has_time = False

    def skip(self, reason):
        self.skipped.append(reason)

    @property
    def columns(self):
        return [column for _, _, columns in self.connections for column in columns]

    def values(self, selector=None):
        """Return the pushed values, or those of the group that starts with `selector`."""
        return [value for first, _, _, value in self.pushes if selector in (None, first)]

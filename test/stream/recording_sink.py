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

    def take(self, block):
        self.warnings += block.warnings
        self.skipped += block.skipped.elements()
        self.has_time = block.timed
        for role, selectors, columns in block.messages:
            if (role, list(selectors), list(columns)) not in self.connections:
                self.connect(role, selectors, columns)
        self.pushes += [(key.selectors[0], *pushed) for key, pushed in block.singly()]

    def skip(self, reason):
        self.skipped.append(reason)

    @property
    def columns(self):
        return [column for _, _, columns in self.connections for column in columns]

    def values(self, selector=None):
        """Return the pushed values, or those of the group that starts with `selector`."""
        return [value for first, _, _, value in self.pushes if selector in (None, first)]

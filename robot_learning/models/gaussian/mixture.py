"""A mixture fitted by online EM, and rescued from poor optima by a search over its memory."""

import numpy as np

from robot_learning.models.gaussian.densities import Gaussians
from robot_learning.models.gaussian.em import FAMILIES, GaussianFamily, accumulate
from robot_learning.models.gaussian.mixture_search import MixtureSearch
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import Record, Saved, clone, fields, migration

MEMORY_ROWS = 1500
ROWS_PER_COMPONENT = 4
MATCHED_ROWS = 200
MOST_MERGED, EVIDENCE = 4, 5.0
LONGEST_SEARCH_INTERVAL = 4096


class Mixture(Saved):
    """Up to `components` components, each with an id that it keeps through refits."""

    saved_fit = fields('ids', densities=Gaussians)
    saved = fields(
        'components',
        'choose',
        'next_search',
        family=FAMILIES,
        parts=Moments,
        memory=RowStore,
        search=MixtureSearch,
    )

    def __init__(
        self, family: GaussianFamily, components: int, seed: int, *, choose: bool = False
    ) -> None:
        self.family, self.components, self.choose = family, components, choose
        self.parts = family.empty(1)
        self.ids = [0]
        self.densities: Gaussians | None = None
        self.memory = RowStore(family.width, MEMORY_ROWS, seed)
        self.search: MixtureSearch | None = None
        self.next_search = 2 * ROWS_PER_COMPONENT

    @property
    def weight(self) -> float:
        return sum([part.weight for part in self.parts])

    def absorb(
        self,
        rows: np.ndarray,
        weights: np.ndarray | None = None,
        retention: float = 1.0,
        ids: list[int] | None = None,
    ) -> None:
        """Add rows, which fade the older ones by `retention` each. `ids` overrides the E step."""
        for part in self.parts:
            part.fade(retention ** len(rows))
        if self.components == 1:
            self.parts[0].add(rows, weights)
            return
        if ids is not None:
            new = sorted(set(ids) - set(self.ids))
            self.ids, self.parts = self.ids + new, self.parts + self.family.empty(len(new))
            shares = np.equal.outer(ids, self.ids).astype(float)
        elif self.densities is None:
            shares = np.ones((len(rows), 1))
        else:
            shares, _ = self.family.expect(self.densities, rows)
        accumulate(self.parts, rows, shares, weights)
        self.memory.add(rows, [None] * len(rows), None, weights, retention)

    def refresh(self) -> None:
        """Drop components that have died, and bring the densities up to date."""
        least = 1e-9 * self.weight
        alive = sorted(
            (id_, part) for id_, part in zip(self.ids, self.parts) if part.weight > least
        )
        if alive:
            self.ids, self.parts = [id_ for id_, _ in alive], [part for _, part in alive]
            self.densities = self.family.densities(self.parts)

    @property
    def search_due(self) -> bool:
        """Whether `advance` has work to do."""
        begins = self.memory.arrivals >= self.next_search and self.densities is not None
        return begins or self.search is not None

    def advance(self) -> bool:
        """Do a slice of any search that is due. Return True if it replaced the components."""
        if self.search is None and self.search_due and self.densities is not None:
            self.search = self._new_search(self.densities)
        if self.search is None or (found := self.search.advance()) is None:
            return False
        rows, self.search = self.search.rows, None
        # The online statistics have seen every row, so late on they beat a mere refinement.
        if not found.fresh and self.weight > 4 * len(rows):
            return False
        self._adopt(found.parts, rows)
        return True

    def search_now(self) -> None:
        """Run a whole search, where nothing is waiting for an answer."""
        self.search, self.next_search = None, 0
        self.advance()
        while self.search is not None:
            self.advance()

    def _new_search(self, present: Gaussians) -> MixtureSearch:
        rows = self.memory.rows[: self.memory.size]
        longest = min(max(2 * self.weight, 256), LONGEST_SEARCH_INTERVAL)
        resolution = self.family.resolution
        interval = min(max(self.memory.arrivals / (6 if resolution else 3), 8), longest)
        self.next_search = self.memory.arrivals + int(interval)
        most = max(min(self.components, len(rows) // ROWS_PER_COMPONENT), 1)
        sizes, penalty = [most, most], 0.0
        if self.choose:
            now = len(self.parts)
            # Coarse clusters merge several at once when the data comes to spread more widely.
            fewest = now - (MOST_MERGED if resolution else 1)
            sizes = sorted({min(max(size, 1), most) for size in range(fewest, now + 3)})
            # Further rows would only prove differences that are finer than the resolution.
            count = min(len(rows), EVIDENCE / resolution**2 if resolution else np.inf)
            # BIC per row: -log L / n + (parameters / 2) log(n) / n
            penalty = 0.5 * self.family.parameters * np.log(count) / count
        seed = int(self.memory.random.integers(2**32))
        return MixtureSearch(self.family, rows.copy(), clone(present), sizes, penalty, seed)

    def _adopt(self, parts: list[Moments], rows: np.ndarray) -> None:
        from scipy.optimize import linear_sum_assignment

        assert self.densities is not None
        stands_for = self.weight / len(rows)
        for part in parts:
            part.weight *= stands_for
            part.squared_weight *= stands_for**2
            part.scatter *= stands_for
        densities = self.family.densities(parts)
        rows = rows[:: 1 + len(rows) // MATCHED_ROWS]
        before, _ = self.family.expect(self.densities, rows)
        after, _ = self.family.expect(densities, rows)
        pairs = linear_sum_assignment(after.T @ before, maximize=True)
        inherited = {int(new): self.ids[old] for new, old in zip(*pairs)}
        unused = (id_ for id_ in range(self.components) if id_ not in inherited.values())
        ids = [inherited[n] if n in inherited else next(unused) for n in range(len(parts))]
        self.ids, self.parts = ids, parts
        self.refresh()

    def restart(self) -> None:
        """Drop everything but the ids, which `absorb` can hand out again."""
        self.ids, self.parts = self.ids[:1], self.family.empty(1)
        self.densities, self.search = None, None
        seed = int(self.memory.random.integers(2**32))
        self.memory = RowStore(self.family.width, MEMORY_ROWS, seed)
        self.next_search = 2 * ROWS_PER_COMPONENT

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        movable: list[Moments | RowStore] = [*self.parts, self.memory]
        for thing in movable:
            thing.reexpress(gain, offset)
        if self.search is not None:
            self.search, self.next_search = None, 0
        if self.densities is not None and self.family.full:
            self.densities.reexpress(gain, offset)
        elif self.densities is not None:
            self.refresh()


@migration(Mixture, to=1)
def _from_format_2(state: Record) -> None:
    if state['search'] is not None:
        state.update(search=None, next_search=0)

"""Sort taught frames into normal ones, excused ones and those of each fault."""

from robot_learning.errors import RobotLearningError
from robot_learning.models.faults.frames import PARTS, Frame, FrameTiming
from robot_learning.models.faults.labels import FALSE_ALARM
from robot_learning.models.faults.store import FrameStore
from robot_learning.saving.state import Record, Saved, fields, migration

NORMAL_VALUES, LEAST_NORMAL_FRAMES, MOST_NORMAL_FRAMES = 600_000, 512, 8192
MOST_FAULTS = 16
# The normal running that a fit needs.
LEAST_ROWS, LEAST_FRAMES = 200, 100
# A fault is marked late and fades slowly, so the frames around it are not taken for normal.
SECONDS_BEFORE_FAULT, SECONDS_AFTER_FAULT = 2.0, 8.0
# A refit is due when a store has grown by one of these shares: the first once the marked stretch
# has ended, and the second while it lasts, after at least so many seconds.
GROWTH_AT_END, GROWTH_MEANWHILE, SECONDS_MEANWHILE = 0.1, 0.5, 10.0

# Frames with the same age and values are one frame, which two detectors have both been taught.
FrameKey = tuple[int, bytes]


class TaughtFrames(Saved):
    """Excused frames are normal ones that an operator has vouched for, against an alarm."""

    saved = fields(
        *('width', 'fresh_normal', 'fresh_excused', 'fresh_faults', 'normal_run', 'recovery'),
        normal=FrameStore,
        excused=FrameStore,
        bordering=FrameStore,
        pending=FrameStore,
        faults=FrameStore,
    )

    def __init__(self, width: int) -> None:
        self.width = width
        capacity = max(NORMAL_VALUES // (PARTS * width), LEAST_NORMAL_FRAMES)
        self.normal = FrameStore(width, min(capacity, MOST_NORMAL_FRAMES))
        self.excused = self._small_store()
        # Frames just before and after a fault. They show neither it nor what is normal.
        self.bordering = self._small_store()
        # Frames labelled normal, which wait to see whether an alarm comes before the label ends.
        self.pending = self._small_store()
        self.faults: dict[str, FrameStore] = {}
        # How many normal frames have just been added in a row, and how many are yet to be skipped.
        self.normal_run = self.recovery = 0
        self.mark_fitted()

    def _small_store(self) -> FrameStore:
        return FrameStore(self.width, self.normal.capacity // 4)

    def mark_fitted(self) -> None:
        self.fresh_normal = self.fresh_excused = 0
        self.fresh_faults: dict[str, int] = {}

    @property
    def fresh(self) -> bool:
        return bool(self.fresh_normal or self.fresh_excused or self.fresh_faults)

    def add_normal(self, frame: Frame) -> None:
        if self.recovery:
            self.recovery -= 1
            self.bordering.extend([frame])
            return
        self.normal.extend([frame])
        self.fresh_normal += 1
        self.normal_run = self.normal_run + 1 if frame.age else 1

    def add_pending(self, frame: Frame) -> None:
        if self.recovery:
            self.add_normal(frame)
        else:
            self.pending.extend([frame])

    def end_pending(self, *, believed: bool) -> None:
        frames = self.pending.take_latest(self.pending.size)
        for frame in frames if believed else ():
            self.add_normal(frame)

    def add_excused(self, frames: list[Frame]) -> None:
        self.excused.extend(frames)
        self.fresh_excused += len(frames)
        self.normal_run = 0

    def add_fault(self, name: str, frame: Frame, timing: FrameTiming) -> None:
        if before := min(self.normal_run, timing.frames_in(SECONDS_BEFORE_FAULT)):
            self.bordering.extend(self.normal.take_latest(before))
        self.normal_run, self.recovery = 0, timing.frames_in(SECONDS_AFTER_FAULT)
        self._add_to_fault(name, [frame])

    def _add_to_fault(self, name: str, frames: list[Frame]) -> None:
        if name not in self.faults and len(self.faults) < MOST_FAULTS:
            self.faults[name] = self._small_store()
        if name in self.faults:
            self.faults[name].extend(frames)
            self.fresh_faults[name] = self.fresh_faults.get(name, 0) + len(frames)

    def skip(self) -> None:
        """A frame has passed that teaches nothing."""
        self.normal_run, self.recovery = 0, max(self.recovery - 1, 0)

    def outgrown(self, timing: FrameTiming, *, ended: bool) -> bool:
        """Whether enough has been added since the last fit to be worth another."""
        least = 1 if ended else timing.frames_in(SECONDS_MEANWHILE)
        if self.fresh_excused >= least:
            return True
        growth = GROWTH_AT_END if ended else GROWTH_MEANWHILE
        stores = [(self.faults[name], fresh) for name, fresh in self.fresh_faults.items()]
        stores.append((self.normal, self.fresh_normal))
        return any(fresh >= max(least, growth * store.size) for store, fresh in stores)

    def forget_excused(self) -> None:
        self.excused, self.fresh_excused = self._small_store(), 0

    def forget_fault(self, name: str) -> None:
        self.faults.pop(name, None)
        self.fresh_faults.pop(name, None)

    def rename_fault(self, name: str, new_name: str) -> None:
        if name in self.faults:
            frames = self.faults[name].frames()
            self.forget_fault(name)
            self._add_to_fault(new_name, frames)

    def excuse_fault(self, name: str) -> None:
        if name in self.faults:
            self.add_excused(self.faults[name].frames())
            self.forget_fault(name)

    def merge(self, other: 'TaughtFrames') -> int:
        """Add the frames that only `other` has, and return how many normal ones that is."""
        self._check_agreement(other)
        self.add_excused(_lacking(self.excused, other.excused))
        self.bordering.extend(_lacking(self.bordering, other.bordering))
        for name, store in other.faults.items():
            self._add_to_fault(name, _lacking(self.faults.get(name, self._small_store()), store))
        # What either has marked as a fault, the other may have taken for normal unasked.
        faulty = {
            _key(frame)
            for store in (self.bordering, *self.faults.values())
            for frame in store.frames()
        }
        new = [frame for frame in _lacking(self.normal, other.normal) if _key(frame) not in faulty]
        own = self.normal.take_latest(self.normal.size)
        self.normal.extend([frame for frame in own if _key(frame) not in faulty] + new)
        self.fresh_normal += len(new)
        return len(new)

    def _check_agreement(self, other: 'TaughtFrames') -> None:
        if (count := len(self.faults.keys() | other.faults.keys())) > MOST_FAULTS:
            raise RobotLearningError(
                f'These fault detectors know {count} faults together, and one holds at most '
                f'{MOST_FAULTS}. Forget or rename some before merging.'
            )
        ours, theirs = self._marks(), other._marks()
        for key, marks in ours.items():
            if key in theirs and not marks & theirs[key]:
                raise RobotLearningError(
                    f'The same stretch is {min(marks)!r} to one fault detector and '
                    f'{min(theirs[key])!r} to the other. Rename or forget one before merging.'
                )

    def _marks(self) -> dict[FrameKey, set[str]]:
        marks: dict[FrameKey, set[str]] = {}
        for name, store in ((FALSE_ALARM, self.excused), *self.faults.items()):
            for frame in store.frames():
                marks.setdefault(_key(frame), set()).add(name)
        return marks


def _key(frame: Frame) -> FrameKey:
    return frame.age, frame.parts.tobytes()


def _lacking(ours: FrameStore, theirs: FrameStore) -> list[Frame]:
    known = set(map(_key, ours.frames()))
    return [frame for frame in theirs.frames() if _key(frame) not in known]


@migration(TaughtFrames, to=1)
def _from_format_2(state: Record) -> None:
    for name in ('normal', 'excused', 'bordering'):
        state[name] = FrameStore.from_format_2(state[name])
    state['pending'] = FrameStore(state['width'], state['excused'].capacity)
    state['faults'] = {name: FrameStore.from_format_2(old) for name, old in state['faults'].items()}

"""Sort a fault detector's frames into normal, excused and faulty ones, as their labels say."""

from typing import TYPE_CHECKING

from robot_learning.models.faults import status
from robot_learning.models.faults.first_rows import FirstRows
from robot_learning.models.faults.frames import Frame, Framer
from robot_learning.models.faults.labels import says_false_alarm, says_sound
from robot_learning.models.faults.watch import Watch

if TYPE_CHECKING:
    from robot_learning.models.faults.detector import FaultDetector


def learn_frame(
    model: 'FaultDetector', watch: Watch, time: float, frame: Frame, alarmed: bool
) -> bool:
    """Return whether the reference should now be fitted again."""
    marks, frames = watch.marks, model.frames
    label, contradicted = marks.label, marks.contradicted
    fault = model.is_fault(label)
    marks.close_frame(fault, alarmed, watch.frame_seconds)
    if (
        label is None
        and model.fixed
        and not (frames.fresh or frames.pending.size or len(watch.woken))
    ):
        frames.skip()
        return False
    ended = marks.changed or label is None
    if frames.pending.size and ended:
        frames.end_pending(believed=True)
    if marks.contradicted and (marks.changed or not contradicted):
        frames.end_pending(believed=False)
        model.report(status.contradiction(label, time, watch.suspect))
    if fault or (marks.changed and says_false_alarm(label)):
        if last_alarm := watch.take_last_alarm():
            model.report('')
        if not fault:
            frames.add_excused(last_alarm)

    vouched = marks.vouches and not marks.real_alarm
    if fault or (vouched and alarmed):
        _store(model, watch, frame, label, vouched=True)
    elif alarmed or marks.contradicted or model.accepts:
        frames.skip()
    else:
        _store(model, watch, frame, label, vouched=vouched and says_false_alarm(label))
    return _outgrown(model, watch, ended=ended)


def store_first_rows(model: 'FaultDetector', watch: Watch, first: FirstRows) -> float:
    """Return the share of the normal ones that showed work."""
    framer, worked = Framer(model.timing), []
    for time, row, label in zip(first.times.tolist(), first.rows, first.labels):
        if frame := framer.add(time, row):
            _store(model, watch, frame, label, vouched=says_false_alarm(label))
            if not model.is_fault(label):
                worked.append(not (watch.work.idle or watch.work.dead))
    return sum(worked) / len(worked) if worked else 1.0


def _store(
    model: 'FaultDetector', watch: Watch, frame: Frame, label: str | None, *, vouched: bool
) -> None:
    """Keep a frame as its label says. With none, it is normal until the reference is fixed."""
    frames, learns_all = model.frames, not model.fixed or len(watch.woken)
    if label is not None and model.is_fault(label):
        frames.add_fault(label, frame, model.timing)
    elif vouched:
        frames.add_excused([frame])
    elif learns_all or says_sound(label):
        add = frames.add_normal if learns_all else frames.add_pending
        for each in watch.work_in(frame, model.rests):
            add(each)
    else:
        frames.skip()


def _outgrown(model: 'FaultDetector', watch: Watch, *, ended: bool) -> bool:
    frames = model.frames
    if not (model.fixed and frames.fresh and model.fitting is None and model.acceptance is None):
        return False
    if len(watch.woken) and not (frames.fresh_excused or frames.fresh_faults):
        # A sensor that has come to life is learned for as long as the others were.
        return 2 * frames.fresh_normal >= frames.normal.size
    return frames.outgrown(model.timing, ended=ended)

"""An ensemble model as format 2 held it, with its unfinished work in every part."""

import numpy as np

from robot_learning.numerics.reservoir import Group
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import Record

# For each kind of expert: its present name, and the fields that it answers from.
EXPERTS = {
    'boosting': ('boosted_trees', ('grove',)),
    'forest': ('forest', ('grove',)),
    'ridge': ('linear', ('landmarks', 'slopes')),
    'sparse_process': ('gaussian_process', ('landmarks', 'slopes', 'scales', 'lengths')),
    'quadratic': ('quadratic', ('columns', 'means', 'whiteners', 'offsets')),
    'nearby': ('nearby', ('columns', 'scales', 'neighbours', 'noise')),
}


def from_format_2(model: Record) -> None:
    refitter = model.pop('panel')
    model.update(refitter=refitter, deferred=False)
    refitter.type = {'class_panel': 'classes', 'number_panel': 'numbers'}[refitter.type]
    timeline, interrupted = refitter['memory'], refitter.pop('successors') != []
    refitter.update(
        memory=_memory(timeline, len(refitter['taught']), refitter.pop('random')),
        eras=timeline['eras'],
        scale=refitter['budget'],
        budget=refitter.pop('pace'),
        ensembles=refitter.pop('committees'),
        job=None,
        fitting_to=refitter['fitted_to'],
        urgent=refitter['urgent'] or interrupted,
        unreviewed=len(refitter['unseen']) < len(refitter['taught']),
        retention=1.0,
    )
    if refitter.type == 'classes':
        refitter['context'] = []
    else:
        origin = 0 if model['origin'] is None else model['origin']
        refitter.update(
            inputs=list(model['inputs']),
            outputs=list(model['outputs']),
            origin=origin / model['unit'],
            experts=[name for name in refitter['experts'] if isinstance(name, str)],
        )
    for ensemble in refitter['ensembles'] + refitter['stand_ins']:
        del ensemble['lesson'], ensemble['waiting']
        ensemble['experts'] = list(map(_expert, ensemble['experts']))
        blend = ensemble.pop('pool')
        if refitter.type == 'classes':
            ensemble.update(weights=blend['weights'], familiarity=None, context=[])
        else:
            del blend['adam']
            spreads = ensemble['target_standard']['deviation'].copy()
            ensemble.update(blend=blend, spreads=spreads, trend=None, fading=None, extension=None)


def _expert(old: Record) -> Record:
    name, kept = EXPERTS[old.type]
    if 'batches' in old:
        old['grove'] = old['batches'][0]
    return Record({field: old[field] for field in ('classifies', *kept)}, type=name)


def _memory(timeline: Record, groups: int, random: np.random.Generator) -> RowStore:
    size = timeline['size']
    numbers, births, counts, _ = timeline['all_notes'][:size].T
    memory = RowStore(timeline['all_rows'].shape[1], 0)
    memory.capacity, memory.random = timeline['capacity'], random
    memory.size, memory.arrivals, memory.counts = size, timeline['arrivals'], counts.copy()
    memory.rows, memory.targets = timeline['all_rows'][:size], timeline['targets'][:size]
    memory.origins = np.zeros((size, 0), dtype=np.int64)
    memory.births = np.column_stack((births + 1, births)).astype(np.int64)
    for number in range(groups):
        memory.groups[number] = group = Group()
        slots = np.flatnonzero(numbers == number)
        memory.births[slots, 1] = np.ceil(np.cumsum(counts[slots]))
        group.slots, group.seen = slots.tolist(), float(counts[slots].sum())
        group.arrivals = int(memory.births[slots, 1].max(initial=0))
    return memory

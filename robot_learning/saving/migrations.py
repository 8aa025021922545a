"""Bring the document of a released format to the present one, knowing no class.

From format 3 on, each part has a version and migrations of its own.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

FORMAT_VERSION = 3
# Format 2's other classes have their own names in snake case as type names.
TYPE_NAMES = {'SinCos': 'sincos', 'ClassMap': 'mapping'}
# From format 1 to format 2.
RENAMED = {'Novelty': 'Ranking', 'Group': 'Reservoir'}
DECISION_SETTINGS = {
    'Alarm': ('alarm', 'alarm_quantile', 'alarm_hold', 'alarm_after'),
    'Unknown': ('unknown_quantile',),
    'Ask': ('ask_per_minute', 'ask_below'),
}
Node = dict[str, Any]


def migrate(document: Any, arrays: dict[str, np.ndarray], version: int) -> tuple[Any, Any]:
    """Return a document of the present format, and the arrays by what it calls them."""
    if version == FORMAT_VERSION:
        return document, arrays
    numbered = [arrays[str(number)] for number in range(sum(map(str.isdigit, arrays)))]
    if version == 1:
        _to_format_2(document, numbered)
    _drop_default_fallback(settings := document['state']['settings']['dict'])
    _keep_clusters_unnamed(settings)
    return {'pipeline': _as_parts(document)}, numbered


def _drop_default_fallback(settings: list[list[Any]]) -> None:
    """These formats saved the default of 0, which Nav2 reads as no speed limit."""
    for pair in settings:
        if pair[0].endswith('.map_fallback') and pair[1] == 0:
            pair[1] = 'auto'


def _keep_clusters_unnamed(settings: list[list[Any]]) -> None:
    """In these formats a config's `label` gave a clusterer none."""
    types = [
        (name.removesuffix('.type'), kind) for name, kind in settings if name.endswith('.type')
    ]
    settings += [[f'{name}.named', False] for name, kind in types if kind in ('gmm', 'kmeans')]


def _as_parts(node: Any) -> Any:
    """Turn the objects of format 2 into parts of version 0."""
    if isinstance(node, list):
        return [_as_parts(item) for item in node]
    if not isinstance(node, dict):
        return node
    if 'class' not in node:
        return {name: _as_parts(child) for name, child in node.items()}
    name = node['class']
    part = {'version': 0, 'state': {key: _as_parts(each) for key, each in node['state'].items()}}
    if name.startswith('type:') or '.' in name:
        return {'users_type': name.removeprefix('type:'), **part}
    snake_case = re.sub('(?<=.)(?=[A-Z])', '_', name).lower()
    return {'type': TYPE_NAMES.get(name, snake_case), **part}


def _to_format_2(document: Any, arrays: list[np.ndarray]) -> None:
    pipeline = document['state']
    pipeline['frozen_by_operator'] = False
    pipeline['settings']['dict'].append(['options.align_quaternions', False])
    pipeline['ledger'] = new_object('Ledger', courses=new_dict({}), had=new_dict({}), dropped=[])
    registered = _registered_names(pipeline)
    for node in list(objects(document)):
        name, state = node['class'], node['state']
        if name == 'Head':
            _split_monitor(state)
        elif name == 'Trainer':
            _learn_by_the_block(state, arrays)
        elif name == 'SampleMemory':
            slots = len(arrays[state['rows']['array']])
            state['origins'] = new_array(np.zeros((slots, 0), dtype=np.int64), arrays)
        elif name == 'Bayes':
            state.update(outdated=state['fit'] is not None, fit=None, basis=None, patched=0)
        elif name == 'Revision':
            state['afresh'] = []
            for _, model in state['models']['dict']:
                _take_decision_settings(model)
        if 'half_life' in state and 'inputs' in state:
            state.setdefault('period', 1.0)
        node['class'] = registered.get(name) or RENAMED.get(name, name)


def _is_users(node: Node) -> bool:
    return '.' in node['class']


def _registered_names(pipeline: Node) -> dict[str, str]:
    """Users' types went by their module's path, but the settings tell their registered names."""
    settings, trainer = dict(pipeline['settings']['dict']), pipeline['trainer']['state']
    chain = trainer['chain']['state']
    entries = list(zip(settings['features']['tuple'], chain['front'] + chain['back']))
    entries += [(head['state']['name'], head['state']['model']) for head in trainer['heads']]
    return {
        node['class']: f'type:{settings[f"{entry}.type"]}'
        for entry, node in entries
        if _is_users(node)
    }


def _take_decision_settings(model: Node) -> None:
    """The pipeline's settings hold these too, and hand them to the decisions."""
    if not _is_users(model):
        for names in DECISION_SETTINGS.values():
            for name in names:
                model['state'].pop(name, None)


def _split_monitor(head: Node) -> None:
    """The monitor kept the state of every decision. Loading drops those that a model lacks."""
    monitor = head['monitor']['state']
    monitor['stretch_marks'] = monitor.pop('spell_marks')
    class_scores, value_scores = monitor.pop('class_scores'), monitor.pop('value_scores')
    monitor.update(scores=class_scores or value_scores, learning_scores=None, frozen_scores=None)
    ranking = monitor.pop('novelty')
    kept = ('learned_seconds', 'accepting', 'residual_variances')
    alarm = {name: monitor.pop(name) for name in kept}
    decisions = {
        'novelty': new_object('Novelty', ranking=ranking),
        'alarm': new_object('Alarm', ranking=ranking, **alarm),
        'unknown': new_object('Unknown', known=monitor.pop('known')),
        'ask': new_object('Ask', credit=monitor.pop('ask_credit')),
    }
    head['decisions'] = new_dict(decisions)
    _take_decision_settings(head['model'])


def _learn_by_the_block(trainer: Node, arrays: list[np.ndarray]) -> None:
    """The models had learned all of the block, which was waiting for the memory and the stages."""
    block = trainer['block']['state']
    rows, lessons = arrays[block['rows']['array']], []
    for row, truths in zip(rows, block['truths']):
        labels, targets = truths['tuple']
        notes, origin = new_dict({}), {'tuple': [0, 0, False]}
        lessons.append([new_array(row, arrays), labels, targets, 0.0, notes, origin])
    inputs, targets = (trainer.pop(name)['state'] for name in ('input_guard', 'target_guard'))
    remembered = trainer['memory']['state']['arrivals']

    def extent(guard: Node) -> Node:
        ends = {end: new_array(arrays[guard[end]['array']], arrays) for end in ('low', 'high')}
        return new_object('Extent', **ends, rows=remembered)

    del trainer['patience']
    trainer.update(
        block=new_object('LessonBlock', parts=[part for lesson in lessons for part in lesson]),
        cursors=[len(lessons)] * len(trainer['heads']),
        untaught=new_dict({}),
        backlog=[],
        busy=True,
        taught=extent(inputs),
        review_from=trainer['samples'],
        review_after=16,
        quarantine=new_object(
            'Quarantine',
            inputs=extent(inputs),
            targets=extent(targets),
            held=[],
            pressure=0.0,
            last_wild=0,
            recurring=[],
            wild_by_labels=new_dict({}),
        ),
    )


def objects(tree: Any) -> Iterator[Node]:
    """Give each saved object, those inside it first."""
    if isinstance(tree, dict) and 'class' in tree:
        for child in tree['state'].values():
            yield from objects(child)
        yield tree
    elif isinstance(tree, (dict, list)):
        for child in tree.values() if isinstance(tree, dict) else tree:
            if isinstance(child, (dict, list)):
                yield from objects(child)


def new_object(class_name: str, **state: Any) -> Node:
    return {'class': class_name, 'state': state}


def new_array(array: np.ndarray, arrays: list[np.ndarray]) -> Node:
    arrays.append(array.copy())
    return {'array': len(arrays) - 1}


def new_dict(items: dict[str, Any]) -> Node:
    return {'dict': [list(pair) for pair in items.items()]}

"""From format 1 to format 2."""

from copy import deepcopy
from typing import Any

import numpy as np

from robot_learning.saving.migrations.trees import Node, new_dict, new_object, objects

RENAMED = {'Novelty': 'Ranking', 'Group': 'Reservoir'}
DECISION_SETTINGS = {
    'Alarm': ('alarm', 'alarm_quantile', 'alarm_hold', 'alarm_after'),
    'Unknown': ('unknown_quantile',),
    'Ask': ('ask_per_minute', 'ask_below'),
}


def to_format_2(document: Any, arrays: list[np.ndarray]) -> tuple[Any, list[np.ndarray]]:
    document, arrays = deepcopy(document), list(arrays)
    pipeline = document['state']
    pipeline['frozen_by_operator'] = False
    registered = _registered_names(pipeline)
    for node in list(objects(document)):
        name, state = node['class'], node['state']
        if name == 'Head':
            _split_monitor(state)
        elif name == 'Revision':
            for _, model in state['models']['dict']:
                _take_decision_settings(model)
        if 'half_life' in state and 'inputs' in state:
            state.setdefault('period', 1.0)
        node['class'] = registered.get(name) or RENAMED.get(name, name)
    return document, arrays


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

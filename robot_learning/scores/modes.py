"""A model's description of its clusters, as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from robot_learning.text import listed

Facts = Mapping[str, Any]


def mode_title(mode: Facts) -> str:
    return f'cluster{mode["cluster"]}' + (f' ({mode["name"]})' if mode['name'] else '')


def trait_text(trait: Facts) -> str:
    """Give enough digits to show the difference.

    >>> trait_text({'column': 'oil', 'measure': '', 'value': 1013.2, 'others': [1013.4] * 2})
    'oil 1013.2 (others 1013.4)'
    """
    value, (low, high) = trait['value'], trait['others']
    digits = next((n for n in range(3, 12) if f'{value:.{n}g}' != f'{(low + high) / 2:.{n}g}'), 3)
    own, *ends = (f'{float(f"{each:.{digits}g}"):.12g}' for each in (value, low, high))
    name = ' '.join(filter(None, (trait['column'], trait['measure'])))
    return f'{name} {own} (others {" to ".join(dict.fromkeys(ends))})'


def when_text(mode: Facts) -> str:
    start, end = mode['longest']
    return f'longest from {start:,.0f} to {end:,.0f} s, last at {mode["last"]:,.0f} s'


def spare_names_text(facts: Facts) -> str:
    names = listed(facts.get('names_without_cluster', ()))
    return (
        names and f'No cluster is mainly {names}. A lower `resolution` may part it from the others.'
    )


def mode_lines(facts: Facts, *, brief: bool = False) -> Iterator[str]:
    """`#` marks the parts of the time that a cluster mostly fills, and `+` those that it visits."""
    if (modes := facts.get('modes', ())) and not brief:
        yield f'the clusters, over the {facts["modes_seconds"]:,.0f} s of learning:'
    for mode in modes:
        if brief:
            traits = ', '.join(map(trait_text, mode['traits'][:1]))
            yield f'{mode_title(mode)}: {mode["share"]:.0%} of the time; {traits}'.rstrip('; ')
            continue
        strip = ''.join('#' if own >= 0.5 else '+' if own else '.' for own in mode['timeline'])
        yield f'{mode_title(mode)}: {mode["share"]:.0%} of the time; {when_text(mode)}'
        yield f'  {strip}'
        yield from (f'  {trait_text(trait)}' for trait in mode['traits'])
    yield from filter(None, [spare_names_text(facts)])

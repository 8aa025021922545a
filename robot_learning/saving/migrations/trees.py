"""Finding and making the objects in a document."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Node = dict[str, Any]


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

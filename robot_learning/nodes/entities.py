"""The publishers, subscriptions, services and timers of a node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from rclpy.node import Node


@contextmanager
def owning_new_entities(node: Node) -> Iterator[None]:
    """On leaving, destroy whatever has been made on the node since entering."""
    before = _entities(node)
    try:
        yield
    finally:
        for entity, destroy in _entities(node).items():
            if entity not in before:
                destroy(entity)


def _entities(node: Node) -> dict[Any, Callable[[Any], object]]:
    return {
        **dict.fromkeys(node.subscriptions, node.destroy_subscription),
        **dict.fromkeys(node.publishers, node.destroy_publisher),
        **dict.fromkeys(node.services, node.destroy_service),
        **dict.fromkeys(node.clients, node.destroy_client),
        **dict.fromkeys(node.timers, node.destroy_timer),
    }


def wrap_service(node: Node, service_class: Any, wrapper: Callable[[Any, Any, Any], Any]) -> None:
    """Have one of rclpy's own services call `wrapper(its callback, request, response)`."""
    for service in node.services:
        if service.srv_type is service_class:
            service.callback = partial(wrapper, service.callback)

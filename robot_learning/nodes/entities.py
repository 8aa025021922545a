"""The publishers, subscriptions, services and timers of a node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from robot_learning.errors import RobotLearningError


def checked_topic(node: Node, name: str) -> str:
    try:
        validate_topic_name(name)
        node.resolve_topic_name(name)
    except (NameValidationException, RuntimeError) as error:
        raise RobotLearningError(
            f'{name!r} is not a valid topic name. Use letters, digits and underscores '
            'between slashes, and start no part with a digit.'
        ) from error
    return name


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

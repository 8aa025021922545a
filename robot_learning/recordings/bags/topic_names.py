"""Resolves topic names as a node would, without ROS."""

from collections.abc import Callable, Mapping


def resolver(node: str, remaps: Mapping[str, str]) -> Callable[[str], str]:
    """Return the function that gives a topic's full name, for a node's full name.

    >>> resolve = resolver('/robot/learner', {'imu': '/raw/imu'})
    >>> resolve('imu'), resolve('scan'), resolve('~/hint')
    ('/raw/imu', '/robot/scan', '/robot/learner/hint')
    """
    node = '/' + node.strip('/')
    namespace, _, name = node.rpartition('/')

    def expand(topic: str) -> str:
        for key, value in (('{node}', name), ('{ns}', namespace), ('{namespace}', namespace)):
            topic = topic.replace(key, value)
        if topic == '~' or topic.startswith('~/'):
            return node + topic[1:]
        return topic if topic.startswith('/') else f'{namespace}/{topic}'

    rules: dict[str, str] = {}
    for source, destination in remaps.items():
        rules.setdefault(expand(source), expand(destination))
    return lambda topic: rules.get(expand(topic), expand(topic))

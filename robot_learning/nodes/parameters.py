"""Settings as ROS parameters."""

import math
from array import array
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any

import yaml
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rcl_interfaces.srv import DescribeParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.entities import wrap_service
from robot_learning.settings import OWNED_BY_ROS, Configurable, Integer, Number, Setting

# The sliders of rqt_reconfigure hold no more.
LARGEST_SLIDER = 2**31 - 1


def overrides(node: Node) -> dict[str, Any]:
    """Return what parameter files and `-p` gave the node, by dotted name, without ROS's own.

    Misspelt names are included, for `Configurable.checked` to refuse: rclpy would ignore them.
    """
    # The public way to these declares them all, with fixed types and no descriptions.
    return {
        name: _plain(parameter.value)
        for name, parameter in node._parameter_overrides.items()
        if name.partition('.')[0] not in OWNED_BY_ROS
    }


class Parameters:
    """Declares settings on a node, and refuses requests that do not fit them.

    A request is only validated when it comes, since another callback may yet refuse it. The node
    collects what was accepted with `take_changes`. `check` sees all the values that a request
    would lead to, and raises RobotLearningError if they do not go together.
    """

    def __init__(
        self,
        node: Node,
        settings: Mapping[str, Setting[Any]],
        values: Mapping[str, Any],
        check: Callable[[dict[str, Any]], object] = lambda values: None,
    ) -> None:
        self._node = node
        self._settings = settings
        self._check = check
        self._requested: set[str] = set()
        # Every change that has been taken.
        self.changed: dict[str, Any] = {}
        self.values = {name: values.get(name, each.default) for name, each in settings.items()}
        for name, setting in settings.items():
            value = _for_ros(self.values[name])
            node.declare_parameter(name, value, _describe(setting), ignore_override=True)
        node.add_on_set_parameters_callback(self._validate)
        wrap_service(node, DescribeParameters, self._describe_fully)

    @classmethod
    def of(cls, node: Node, owner: type[Configurable]) -> 'Parameters':
        """Declare the settings of one class, with the values that the node was started with."""
        values = owner.checked(overrides(node))
        return cls(node, owner.declared(), values, lambda new: owner.check_together(new, ''))

    def take_changes(self) -> dict[str, Any]:
        """Return the settings that changed since the last call. Cheap when there are none."""
        if not self._requested:
            return {}
        accepted = self._accepted()
        changes = {name: value for name, value in accepted.items() if value != self.values[name]}
        self.values.update(changes)
        self.changed.update(changes)
        self._requested.clear()
        return changes

    def show(self, values: Mapping[str, Any]) -> None:
        """Publish settings that the node changed by itself, as by loading a model."""
        new = {name: value for name, value in values.items() if value != self.values[name]}
        if not new:
            return
        self.values.update(new)
        request = [Parameter(name, value=_for_ros(value)) for name, value in new.items()]
        result = self._node.set_parameters_atomically(request)
        if not result.successful:
            raise RobotLearningError(result.reason)

    def _describe_fully(self, describe: Callable[..., Any], request: Any, response: Any) -> Any:
        """Tell tools of ranges and fixed settings, without rclpy enforcing them.

        It would refuse the reloading of a dump, and give reasons that name no remedy.
        """
        response = describe(request, response)
        response.descriptors = [
            _with_limits(each, self._settings[each.name]) if each.name in self._settings else each
            for each in response.descriptors
        ]
        return response

    def _accepted(self) -> dict[str, Any]:
        return {name: self._convert(self._node.get_parameter(name)) for name in self._requested}

    def _validate(self, request: list[Parameter]) -> SetParametersResult:
        ours = [parameter for parameter in request if parameter.name in self._settings]
        try:
            wanted = {parameter.name: self._convert(parameter) for parameter in ours}
            for name, value in wanted.items():
                if not self._settings[name].live and value != self.values[name]:
                    raise RobotLearningError(
                        f'{name} is fixed while the node runs. Change it in the config and restart.'
                    )
            self._check(self.values | self._accepted() | wanted)
        except RobotLearningError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._requested.update(wanted)
        return SetParametersResult(successful=True)

    def _convert(self, parameter: Parameter) -> Any:
        name, value = parameter.name, _plain(parameter.value)
        if value is None:
            raise RobotLearningError(f'{name} cannot be deleted. Set it to another value.')
        setting = self._settings[name]
        if isinstance(setting.default, tuple) and isinstance(value, str) and value.startswith('['):
            # `ros2 param` sends a list that it finds mixed, such as [1, 0.5] or [1e-05], as text.
            with suppress(yaml.YAMLError):
                value = yaml.safe_load(value)
        return setting.check(name, value)


def _describe(setting: Setting[Any]) -> ParameterDescriptor:
    # Not typed: ROS would refuse 1 for a double.
    when = 'May change while running.' if setting.live else 'Fixed at start.'
    return ParameterDescriptor(
        description=setting.help,
        additional_constraints=f'Must be {setting.expected}. {when}',
        dynamic_typing=True,
    )


def _with_limits(declared: ParameterDescriptor, setting: Setting[Any]) -> ParameterDescriptor:
    descriptor = copy(declared)
    descriptor.read_only = not setting.live
    if isinstance(setting, Integer) and setting.high <= LARGEST_SLIDER:
        whole = IntegerRange(from_value=setting.low, to_value=setting.high, step=1)
        descriptor.integer_range = [whole]
    elif isinstance(setting, Number):
        low, high = float(max(setting.low, setting.above)), float(setting.high)
        # A slider needs both ends.
        if math.isfinite(high - low):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, array) else value


def _for_ros(value: Any) -> Any:
    if isinstance(value, tuple):
        # ROS would call an empty list a byte array. List settings read `['']` as empty.
        return list(value) or ['']
    return value

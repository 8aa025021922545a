"""The top-level settings."""

from collections.abc import Mapping
from operator import lt
from typing import Any

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.settings import (
    Choice,
    Configurable,
    Flag,
    Integer,
    ListOf,
    Names,
    Number,
    Setting,
    Text,
)

LONGEST_WAIT = limits.WINDOW_SECONDS


class Region(ListOf[float]):
    def check(self, name: str, value: Any) -> tuple[float, ...]:
        edges = self.convert(value)
        if edges is None or (edges and not (len(edges) == 4 and all(map(lt, edges, edges[2:])))):
            raise RobotLearningError(
                f'{name} must be left, top, right and bottom, as shares of the picture, not '
                f'{value!r}. Its lower half is [0.0, 0.5, 1.0, 1.0].'
            )
        return edges


class PlainOptions(Configurable):
    """Those that go by their bare name, which no entry may have."""

    inputs = Names((), 'Selectors of the sensor values. The first one leads.')
    label = Text('', 'Selector of the class to learn.')
    targets = Names((), 'Selectors of the numbers to learn.')
    features = Names((), 'The chain of stages.')
    models = Names((), 'The models, side by side. The first is the headline.')
    learning = Flag(True, 'False predicts and scores, but changes no model.', live=True)
    seed = Integer(0, 'Seed of every random choice.', low=0, high=2**32 - 1)
    time_column = Text('', "A table's time column, where it is not obvious.")

    max_age = Number(2, 'Seconds until the held value of an input is missing.', above=0, live=True)
    max_gap = Number(
        0,
        'Seconds between rows that clear the windows. 0 is five row periods, at least 0.5 s.',
        low=0,
        live=True,
    )
    fill = Choice(
        'none',
        "What replaces a missing input: nothing, the column's last value, or 0.",
        options=('none', 'last', 'zero'),
        live=True,
    )
    label_timeout = Number(0, 'Seconds for which a label holds. 0 is for ever.', low=0, live=True)
    label_delay = Number(
        0, 'Seconds by which labels come late, as from a person.', low=0, high=LONGEST_WAIT
    )
    horizon = Number(0, 'Predict the targets this many seconds ahead.', low=0, high=LONGEST_WAIT)
    target_tolerance = Number(
        0.1, "How far in seconds a target may lie from its sample's time.", low=0, live=True
    )
    target_wait = Number(
        1, 'Seconds that a sample waits for its targets.', low=0, high=LONGEST_WAIT, live=True
    )

    learn_when = Text('', 'Selector of one number. Learning and alarms need it to be in range.')
    learn_when_min = Number(1e-9, 'The lower end of that range.', live=True)
    learn_when_max = Number(limits.LARGEST_VALUE, 'The upper end of that range.', live=True)
    learn_when_abs = Flag(False, 'Ignore the sign of that number.', live=True)
    alarm_truth = Text(
        '', 'Selector that is non-zero during real faults, to score alarms in replay.'
    )
    memory_size = Integer(
        5000, 'Samples kept for refits after a stage changes.', low=100, high=1_000_000
    )
    max_classes = Integer(
        64, 'Labels beyond this many are not learned.', low=2, high=1024, live=True
    )

    model_file = Text(
        '~/.ros/robot_learning/{namespace}/{node}.npz',
        'Where the node keeps its model. Empty keeps none.',
    )
    save_every = Number(30, 'Seconds between saves. 0 saves only at exit.', low=0, live=True)
    batch_period = Number(
        0.005,
        'Seconds between looks at the queue. Longer costs less CPU and adds latency.',
        low=0.0005,
        high=0.5,
        live=True,
    )
    queue_size = Integer(
        10_000, 'Messages that may wait. Learning is shed past half.', low=10, high=1_000_000
    )
    max_lag = Number(
        4, 'Seconds that a message may wait. Learning is shed past half.', above=0, live=True
    )


class Options(PlainOptions):
    """The rest are written `options.<name>`, to stay clear of users' entries."""

    time_unit = Choice(
        'auto',
        "Unit of a table's time column. auto reads it from the name or the values.",
        options=('auto', 'min', 's', 'ms', 'us', 'ns'),
    )
    row_rate = Number(0, 'Rows per second of a table without time. 0 is unknown.', low=0)
    columns = Names((), "Names for a table's columns, by position, as in ['time', 'q1..6'].")
    audio_info = Text('', "Topic of the AudioInfo that describes the leading input's sound.")
    sample_rate = Number(
        0,
        "Samples a second in the leading input's array, each of which is then a row. 0 is none.",
        low=0,
        high=limits.SAMPLE_RATE,
    )
    channels = Integer(1, 'Channels whose samples take turns in that array.', low=1, high=1024)
    sample_format = Text('', 'What its bytes hold, such as S24LE. Empty is S16LE for AudioData.')
    episode = Text(
        '', 'Selector that marks episodes: each run of one value gets one answer. Empty is none.'
    )
    sources = Names(
        (), "Where to read inputs and targets that have other names, as in ['ax:=accel.x']."
    )
    signals = Names((), "Columns worked out from others, as in ['power = volts * amps'].")
    align_quaternions = Flag(True, 'Give q and -q, the same attitude, one sign.')
    encoder = Text('', 'ONNX file that turns pictures into numbers. Empty is MobileNetV3-small.')
    encoder_input = Choice(
        'imagenet',
        'The scale of the pixels that an encoder of your own takes.',
        options=('imagenet', '0..1', '-1..1', '0..255'),
    )
    region = Region(
        (),
        'The part of each picture to look at: left, top, right and bottom, from 0 to 1.',
        item=Number(0, '', low=0, high=1),
    )
    history_megabytes = Number(
        300, 'Disk space for earlier versions of the model, in its history.', low=0, live=True
    )
    former_labels = Names(
        (), 'Label selectors that the model was taught under, and whose classes it goes on with.'
    )
    exact_labels = Flag(
        False, 'Keep labels apart that differ only in case, spacing or punctuation.', live=True
    )
    hold_back = Flag(
        True, 'Hold back labels, peers and error codes that contradict what is known.', live=True
    )
    share = Text('', 'Topic on which learners teach one another, such as /fleet. Empty is off.')
    share_rate = Number(
        100_000,
        'Bytes a second that the whole fleet may publish there, and so any one robot.',
        low=1000,
        live=True,
    )
    joy_buttons = Names((), "Gamepad buttons that teach a class while held, as in ['gravel=0'].")
    joy_topic = Text('joy', 'The sensor_msgs/Joy topic of those buttons.')
    odometry = Text('', 'A nav_msgs/Odometry topic, along which ~/marker leaves a trail.')
    restart_on_new_address = Flag(
        True,
        'Save and start afresh when the machine gains a network address, which DDS would not use.',
        live=True,
    )

    @classmethod
    def by_dotted_name(cls) -> dict[str, Setting[Any]]:
        plain = PlainOptions.declared()
        rest = {
            f'options.{name}': each for name, each in cls.declared().items() if name not in plain
        }
        return {**plain, **rest}

    @classmethod
    def from_dotted(cls, given: Mapping[str, Any]) -> 'Options':
        """Take those of a config's settings that are options."""
        return cls(
            **{
                name.removeprefix('options.'): setting.check(name, given[name])
                for name, setting in cls.by_dotted_name().items()
                if name in given
            }
        )

    def dotted_values(self) -> dict[str, Any]:
        return {name: vars(self)[name.removeprefix('options.')] for name in self.by_dotted_name()}

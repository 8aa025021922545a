"""What the name of a column or of a message type says about its contents."""

import re
from collections.abc import Sequence


def _words(pattern: str) -> re.Pattern[str]:
    """Match whole words of a name that `spelled` has split."""
    return re.compile(rf'(^| )({pattern})( |$)')


def spelled(name: str) -> str:
    """Return a name as words in lower case.

    >>> spelled('field.jointCmd0'), spelled('grasp_id.data')
    ('field joint cmd 0', 'grasp id')
    """
    words = re.findall(r'[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+', name.removesuffix('.data'))
    return ' '.join(words).lower()


def says(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.search(spelled(name)) is not None


def commands_among(selectors: Sequence[str]) -> set[str]:
    """Return those that say what a controller asked for.

    >>> sorted(commands_among(['q', 'q_d', 'i_d', 'i_q', 'target_current_0', 'target']))
    ['q_d', 'target_current_0']
    """
    words = {selector: spelled(selector) for selector in selectors}
    known = set(words.values())
    return {
        selector
        for selector, own in words.items()
        if (SET_POINT.search(own) and not TARGET.search(own))
        or (own != (measured := re.sub(r' d(?=( \d+)?$)', '', own)) and measured in known)
    }


def _ends_in(pattern: str) -> re.Pattern[str]:
    """`ground speed` is a speed, but `ground type` is a ground."""
    return re.compile(rf'(^| )({pattern})( (id|idx|index|no|name|type|code|kind|text|str|\d+))*$')


# From the surest name of a label to the least sure.
CALLED_LABEL = _ends_in('labels?|class(es)?')
LABEL = _ends_in(
    'labels?|class(es)?|terrain|surface|ground( truth)?|floor|material|outcome|result|success|'
    'gesture|activity|category|output|^target$'
)
STATUS = _words(
    'state|status|mode|faults?|fail(ure|ed)?|condition|slip(ping)?|collision|contact|stuck|worn'
)
# Who or what made a recording.
ORIGIN = _ends_in(
    'operator|subject|user|person|participant|driver|pilot|robot|device|sensor|host|machine|serial|'
    'file|source|day|session|trial|run|experiment|units?|comments?|notes?'
)
FAULT = re.compile('^(is )?(faults?|faulty|anomaly|anomalous)$')
EPISODE = re.compile('(^| )episode( (id|index|idx|no|number))?$')
TARGET = re.compile(r'^targets?( \d+)?$')
# Along x, y or z, a torque is a wrist sensor's and not a joint's.
EFFORT = re.compile('(^| )(efforts?|torques?|tau)( (?![xyz]$)|$)')
MOTION = _words('positions?|pos|velocity|velocities|vel|speed|angles?|q|qd|dq')
POSITION = _words('positions?|pos|angles?|q')
SET_POINT = _words('target|desired|des|cmd|command(ed)?|set ?point|sp|ref|reference|goal|demand')
CURRENT = _words('currents?')
# What a driver works out from the measured efforts.
DERIVED_EFFORT = _words(
    'dtau|(tau|torques?|efforts?) (ext|external|dot|rate)|(ext|external) torques?'
)
CHECKSUM = _words('crc|checksum|check sum|chksum|cksum|hash|parity')
CLOCK = re.compile(
    _words('time|time ?stamp|stamps?|elapsed|uptime|epoch|millis|micros|ticks?|nanosec').pattern
    + '|^(t|ts|t rel|sec|secs|nsecs?|seconds|date)$'
)
HEADER = _words('header|covariance|seq')
# With a number behind it, as in `sensor 3`, the name is that of a channel.
INDEX = re.compile(
    '(^| )(id|ids|idx|index|instance|num|number|no|unnamed 0|counter|sequence|frame|step|cycle|'
    'subject|user|session|trial|run|episode)$'
)
SIZE = re.compile('(^| )(size|len|bytes|dlc|stride|(msg|message|data|packet|payload) length)$')
WHEREABOUTS = re.compile(r'pose[./]position|[./]orientation|(latitude|longitude|altitude)$', re.I)

PLUMBING_TYPE = re.compile(
    r'(rcl_interfaces|rosgraph_msgs|rosbag2_interfaces|tf2?_msgs|diagnostic_msgs|'
    r'statistics_msgs|visualization_msgs|action_msgs|actionlib_msgs)/'
)
# Their fields are sizes and layouts, around a payload that is no row of numbers.
PAYLOAD_TYPE = re.compile(
    r'sensor_msgs/(Image|CompressedImage|CameraInfo|PointCloud2?)$|nav_msgs/(OccupancyGrid|Path)$'
)

import random

import pytest

from robot_learning.errors import RobotLearningError
from robot_learning.messages.selectors import Step, parse


@pytest.mark.parametrize(
    ('text', 'topic', 'steps'),
    [
        ('imu/data', 'imu/data', []),
        ('~/in.twist.linear', '~/in', [Step('twist'), Step('linear')]),
        ('/scan.ranges[-1]', '/scan', [Step('ranges', ('-1',))]),
        ('scan.ranges[10::2]', 'scan', [Step('ranges', span=slice(10, None, 2))]),
        ('j.effort[left wheel, arm.1,a:b]', 'j', [Step('effort', ('left wheel', 'arm.1', 'a:b'))]),
        ('p.position[j.effort[a,b],c]', 'p', [Step('position', ('j.effort[a,b]', 'c'))]),
        ('path.poses[0].pose', 'path', [Step('poses', ('0',)), Step('pose')]),
    ],
)
def test_parses(text, topic, steps):
    selector = parse(text)
    assert (selector.topic, list(selector.steps)) == (topic, steps)


@pytest.mark.parametrize(
    'text', ['', '.x', 'a.', 'a..b', 'a[0]', 'a.b[', 'a.b[]', 'a.b[x,]', 'a.b[::0]', 'a.b[x,x]']
)
def test_a_malformed_selector_is_quoted_in_the_error(text):
    with pytest.raises(RobotLearningError) as raised:
        parse(text)
    assert repr(text) in str(raised.value)


def random_name(rng, depth=0):
    name = 'n' + ''.join(rng.choices('ab_/.: 9é', k=rng.randrange(5))) + 'x'
    if depth < 3 and rng.random() < 0.3:
        name += f'[{random_name(rng, depth + 1)},{random_name(rng, depth + 1)}]'
    return name


def test_generated_selectors_parse_into_their_parts():
    rng = random.Random(0)
    for _ in range(1000):
        text, steps = 'robot/topic', []
        for field in rng.choices(['x', 'effort', 'a_1'], k=rng.randrange(4)):
            keys = tuple(dict.fromkeys(random_name(rng) for _ in range(rng.randrange(3))))
            bounds = [rng.choice([None, -7, 1, 30]) for _ in range(3)]
            if rng.random() < 0.3:
                steps.append(Step(field, span=slice(*bounds)))
                text += f'.{field}[{":".join(str(bound or "") for bound in bounds)}]'
            else:
                steps.append(Step(field, keys))
                text += f'.{field}[{",".join(keys)}]' if keys else f'.{field}'
        assert list(parse(text).steps) == steps, text


def test_any_text_parses_or_is_a_user_error():
    rng = random.Random(1)
    parsed = 0
    for _ in range(5000):
        text = 't.' + ''.join(rng.choices('aa.[]:,-0 \n', k=rng.randrange(9)))
        try:
            assert parse(text).topic == 't'
            parsed += 1
        except RobotLearningError:
            continue
    assert 100 < parsed < 4900

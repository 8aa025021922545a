import json
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest

from robot_learning import Pipeline
from robot_learning.fleet import wire
from robot_learning.fleet.member import Member
from robot_learning.saving import model_file

# Messages as the first release to share sent them, one to a line. Never change this file.
RELEASED = Path(__file__).parents[1] / 'fixtures' / 'fleet_version_1.hex'
SETTINGS = {
    'inputs': ['shake', 'current'],
    'label': 'terrain',
    'targets': ['slip'],
    'features': ['window', 'scale'],
    'window': {'seconds': 3, 'statistics': ['mean', 'max']},
    'models': ['bayes', 'linear'],
    'linear': {'solver': 'rls'},
}


def released():
    return [bytes.fromhex(line) for line in RELEASED.read_text().split()]


def listener():
    return Member('/listener', 2, Pipeline(SETTINGS))


def framed(text, values=b''):
    return wire.HEADER.pack(wire.MAGIC, 1, crc32(text + values), len(text)) + text + values


def parts_of_samples():
    """Return the JSON and the values of a message of samples."""
    data = next(data for data in released() if wire.decode(data).span)
    length = wire.HEADER.unpack_from(data)[3]
    return json.loads(data[wire.HEADER.size :][:length]), wire.decode(data).values.copy()


def test_released_messages_still_teach_rename_and_withdraw():
    member = listener()
    for data in released():
        assert wire.encode(wire.decode(data)) == data
        member.hear(data, 0.0)
    while member.advance():
        pass
    assert member.counts()['messages_malformed'] == 0
    assert member.pipeline.class_counts() == {'tile': 18, 'gravier é': 18}
    answers = member.pipeline.predict_many([[5.0, 5.0], [5.5, 4.5], [4.5, 5.5]])[-1]
    assert answers['bayes'].label == 'gravier é'
    assert answers['linear'].values == pytest.approx([1.0], abs=0.3)


def test_keys_of_a_later_release_are_skipped():
    document, values = parts_of_samples()
    member = listener()
    member.hear(framed(wire.as_json({**document, 'new': [{}]}), values.tobytes()), 0.0)
    assert member.pipeline.samples_learned > 0


def faulty_messages():
    document, values = parts_of_samples()
    text, course = wire.as_json(document), document['courses'][0]
    good = framed(text, values.tobytes())
    yield from (b'', b'RLF', good[:-1], good + b'\0', good[:3] + b'\2' + good[4:])
    yield framed(text, np.tile(values, 200).tobytes())
    yield from (framed(text, values.tobytes()[:-cut]) for cut in (3, 8))
    yield from map(framed, (b'[' * 5000, b'{}', b'7', b'\xff\xfe\xfd', b'{"run":1e999}'))
    for place, value in ((0, 0.5), (0, -1), (0, np.nan), (0, np.inf), (1, np.nan), (1, 1e200)):
        spoilt = values.copy()
        spoilt[place] = value
        yield framed(text, spoilt.tobytes())
    changes = [{'run': value} for value in (-1, 2**63, 1.0, True, None, '1')]
    changes += [{'span': [5, 2]}, {'span': [0, 2**50]}, {'courses': []}, {'robot': '\ud800'}]
    changes += [{'structure': [1]}, {'targets': [['other', ['x']]]}, {'wants': [[1, 2, [3]]]}]
    for place, value in ((0, 0), (4, []), (4, ['x' * 201]), (4, [7]), (6, 2**50)):
        changes.append({'courses': [[*course[:place], value, *course[place + 1 :]]]})
    for change in changes:
        yield framed(wire.as_json({**document, **change}), values.tobytes())


def test_malformed_messages_are_counted_and_change_nothing():
    member = listener()
    before = str(model_file.snapshot(member.pipeline))
    for count, data in enumerate(faulty_messages(), 1):
        member.hear(data, 0.0)
        assert member.counts()['messages_malformed'] == count, data[:300]
    assert str(model_file.snapshot(member.pipeline)) == before


def test_damage_under_a_right_checksum_never_raises():
    random, member = np.random.default_rng(0), listener()
    messages = released()
    for number in range(1500):
        data = messages[number % len(messages)]
        body, length = bytearray(data[wire.HEADER.size :]), wire.HEADER.unpack_from(data)[3]
        body[random.integers(length)] = random.choice(list(b'0123456789[],"-e.'))
        member.hear(framed(bytes(body[:length]), bytes(body[length:])), 0.1 * number)
        member.speak(0.1 * number)
    assert 0 < member.counts()['messages_malformed'] < 1500

"""`teach` and `status` against a running learner, and the console through a pseudo-terminal."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios

import numpy as np
import pytest
from nodes.learner_rig import CLASSIFIER, LearnerRig, Sensor
from ros_support import LATCHED, ROOT
from std_msgs.msg import String

from robot_learning.cli.main import main
from robot_learning.cli.status_text import status_lines
from robot_learning.pipeline import Pipeline

COMMAND = sys.executable, '-m', 'robot_learning.cli'
SETTINGS = {
    'inputs': ['imu/data.linear_acceleration'],
    'label': 'terrain.data',
    'models': ['bayes'],
}


class Keyboard:
    def __init__(self, ros, *arguments):
        self._ros = ros
        self._master, self.terminal = pty.openpty()
        streams = dict.fromkeys(('stdin', 'stdout', 'stderr'), self.terminal)
        self.process = subprocess.Popen([*COMMAND, 'teach', *arguments], cwd=ROOT, **streams)
        self.output = ''

    def read(self):
        while select.select([self._master], [], [], 0)[0]:
            self.output += os.read(self._master, 65536).decode()
        return self.output

    def press(self, keys, expected):
        start = len(self.read())
        os.write(self._master, keys.encode())
        self._ros.wait_for(lambda: expected in self.read()[start:])

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)
        os.close(self.terminal)


@pytest.fixture
def console(ros):
    keyboards = []

    def start(*arguments):
        keyboards.append(Keyboard(ros, *arguments))
        return keyboards[-1]

    yield start
    for keyboard in keyboards:
        keyboard.close()


@pytest.fixture
def taught(ros, learner):
    """A learner on a robot whose own label is `sand`. Gives what it has been taught."""
    labels = learner.listen(String, 'teaching', LATCHED)
    ros.start('simulated_sensor', {'surface': 'sand', 'rate': 20})
    learner.start(SETTINGS)
    ros.wait_for(lambda: labels and labels[-1].data == 'sand')
    return labels


@pytest.mark.slow
def test_the_console_teaches_undoes_freezes_saves_and_ends_its_label(ros, learner, taught, console):
    keyboard = console()
    ros.wait_for(lambda: 'TEACHING sand' in keyboard.read())
    keyboard.press('nmuf\x7fd\r', 'TEACHING mud for 2 s')
    assert [label.data for label in taught[-1:]] == ['mud']
    keyboard.press('u', "Undid the teaching of 'mud'")
    assert 'mud' not in learner.saved().classes[0]
    # F5 sends digits, which must not pick a class.
    keyboard.press('\x1b[15~7', 'There is no class 7')
    keyboard.press('2', 'TEACHING mud for 1 s')
    keyboard.press('rmud\rclay\r', "Renamed 'mud' to 'clay'")
    keyboard.press('f', 'FROZEN')
    keyboard.press('s', 'Saved')
    assert Pipeline.load(learner.model_file).classes == [['sand', 'clay']]
    keyboard.press('f2', 'TEACHING clay')
    assert all(word in keyboard.output for word in ('needs more', 'inputs: ', '%', 'says '))
    keyboard.press('q', '\x1b[?1049l')
    assert keyboard.process.wait() == 0
    assert termios.tcgetattr(keyboard.terminal)[3] & termios.ECHO
    ros.wait_for(lambda: taught[-1].data != 'clay')
    assert 'fell silent' not in learner.process.output.rpartition('Saved')[2]

    killed = console('clay', '--node', 'learner')
    ros.wait_for(lambda: killed.read() and taught[-1].data == 'clay')
    killed.process.send_signal(signal.SIGKILL)
    ros.wait_for(lambda: taught[-1].data != 'clay')


@pytest.mark.slow
def test_the_console_names_a_cluster(ros, learner, console):
    labels = learner.listen(String, 'gmm/label')
    ros.start('simulated_sensor', {'surface': 'sand', 'rate': 20})
    learner.start({**SETTINGS, 'label': 'label.data', 'models': ['gmm'], 'gmm.components': 1})
    keyboard = console()
    ros.wait_for(lambda: 'gmm: in cluster0' in keyboard.read())
    keyboard.press('r0\rdriving\r', 'cluster0 (driving): 100% of the time')
    ros.wait_for(lambda: labels and labels[-1].data == 'driving')


@pytest.mark.slow
def test_a_script_teaches_a_stretch_and_reads_the_status(ros, learner, taught, tmp_path):
    def run(*arguments):
        process = ros.run(*COMMAND, *arguments)
        return process.wait(), process.output

    status, said = run('teach', 'wet grass', '--for', '1.5')
    assert (status, said.startswith('Taught wet grass for 1.5 s')) == (0, True), said
    facts = json.loads(run('status', '--json')[1])
    assert facts['node'] == f'{ros.namespace}/learner'
    assert (facts['teaching'] in ('sand', ''), list(facts['classes'])) == (
        True,
        ['sand', 'wet grass'],
    )
    grass = facts['classes']['wet grass']
    assert grass['seconds'] == pytest.approx(grass['samples'] / 20, rel=0.1)

    facts['classes']['\x1b[2J'] = grass
    assert not any('\x1b' in line for line in status_lines(facts))

    LearnerRig(ros, tmp_path / 'other.npz', 'other').start(SETTINGS | {'inputs': ['nothing.data']})
    status, said = run('teach', 'ice', '--for', '0.1', '--node', f'{ros.namespace}/other')
    assert (status, 'learned nothing' in said, 'nothing is silent' in said) == (1, True, True), said
    # On a busy machine, one search may end before the second learner is discovered.
    status, said = ros.wait_for(lambda: (result := run('status'))[0] and result)
    assert (status, 'Several learners run' in said) == (1, True), said


def await_screen(ros, learner, words, meanwhile=lambda: None):
    """Return the first text of `status` that has these words."""
    messages = learner.listen(String, 'status')

    def screen():
        meanwhile()
        text = '\n'.join(status_lines(json.loads(messages[-1].data))) if messages else ''
        return text if words in text else ''

    return ros.wait_for(screen)


@pytest.mark.slow
def test_the_status_counts_only_taught_samples_and_misses_no_label_topic(ros, learner):
    learner.start(CLASSIFIER)
    sensor, teach = Sensor(learner), ros.publisher(String, 'learner/teach')
    sensor.drive('tile')
    assert '(0 samples learned)' in await_screen(ros, learner, 'inputs: no label has come yet')
    screen = await_screen(
        ros, learner, 'inputs: receiving', lambda: teach.publish(String(data='a'))
    )
    assert ('TEACHING a' in screen, 'terrain' in screen) == (True, False)
    assert 'terrain' not in learner.process.output


@pytest.mark.parametrize(
    ('settings', 'counts_untaught'),
    [
        ({'models': ['linear'], 'targets': ['load']}, False),
        ({'models': ['bayes'], 'label': 'ground'}, False),
        ({'models': ['fault_detector'], 'label': 'ground'}, True),
    ],
)
def test_samples_without_a_truth_count_only_where_a_model_learns_them(settings, counts_untaught):
    pipeline = Pipeline({'inputs': ['a', 'b'], **settings})
    rows = np.random.default_rng(0).normal(size=(200, 2))
    for row in rows[:100]:
        pipeline.step(row)
    assert pipeline.samples_taught == (100 if counts_untaught else 0)
    for row in rows[100:]:
        pipeline.step(row, **({'label': 'normal'} if 'label' in settings else {'targets': row[:1]}))
    assert pipeline.samples_taught >= 100


@pytest.mark.long
def test_a_thaw_ends_the_consoles_label_and_both_commands_teach_on(ros, learner, console):
    ros.start('simulated_sensor', {'labelling': False, 'rate': 20})
    learner.start(SETTINGS)
    keyboard = console('mud')
    ros.wait_for(lambda: 'TEACHING mud' in keyboard.read())
    keyboard.press('f', 'FROZEN, scoring against mud')
    keyboard.press('f', 'no label is being taught')
    keyboard.press('1', 'TEACHING mud for 1 s')
    keyboard.press('ffq', '\x1b[?1049l')
    assert keyboard.process.wait() == 0
    script = ros.run(*COMMAND, 'teach', 'mud', '--for', '0.5')
    assert (script.wait(), 'Taught mud' in script.output) == (0, True), script.output


@pytest.mark.long
def test_the_console_names_a_label_that_was_left_on_and_takes_it_as_meant(ros, learner, console):
    learner.start(CLASSIFIER)
    keyboard, sensor = console(), Sensor(learner)
    for label, ground, count in [
        ('sand', 'sand', 1000),
        ('tile', 'tile', 1000),
        ('Tile', 'sand', 400),
    ]:
        sensor.label(label)
        sensor.drive(ground, count)
        keyboard.read()
    ros.wait_for(lambda: 'HELD BACK' in keyboard.read())
    keyboard.press('m', 'samples that were held back')
    assert learner.saved().class_counts() == {'sand': 1000, 'tile': 1400}


@pytest.mark.slow
def test_the_status_gives_a_detectors_answer(ros, learner):
    learner.start({'inputs': ['sensor.position'], 'models': ['fault_detector']})
    sensor = Sensor(learner)
    sensor.drive('tile', 400)
    assert learner.set({'learning': False}).successful
    await_screen(ros, learner, 'fault_detector: says normal', lambda: sensor.drive('tile', 1))
    await_screen(ros, learner, 'something is wrong', lambda: sensor.drive('ice', 10))


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ([], 'needs a terminal'),
        (['--for', '3'], '--for needs a class'),
        (['ice', '--for', '0'], '--for must be a number'),
        (['ice', '--for', 'nan'], '--for must be a number'),
    ],
)
def test_a_mistake_is_refused_before_any_search(arguments, cause, capsys):
    assert main(['teach', *arguments]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_an_events_key_marks_it_while_the_background_is_taught(ros, learner, console):
    ros.start('simulated_sensor', {'labelling': False, 'rate': 20})
    learner.start({**SETTINGS, 'bayes.background': 'normal', 'label_delay': 1.0})
    learner.metrics(lambda values: values['samples'] > 20)
    keyboard = console('normal')
    ros.wait_for(lambda: 'TEACHING normal' in keyboard.read())
    keyboard.press('nbump\r', "Marked 'bump'")
    keyboard.press('', 'TEACHING normal')
    keyboard.press('2', 'mark 2')

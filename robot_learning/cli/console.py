"""The keys and the screen of `robot-learning teach`."""

import textwrap
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from robot_learning import limits
from robot_learning.cli.status_text import status_lines
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.text import class_key, listed, printable

if TYPE_CHECKING:
    from robot_learning.nodes.remote import RemoteLearner

HELP = (
    '1-9 teach a class   n new class, or any by name   space stop',
    'u undo   f freeze or thaw   s save   r rename   a accept an alarm   q quit',
    'm learn what is held back, as it was meant',
)
CLASS_KEYS = '123456789'
ESCAPE, END_OF_INPUT, ENTER, ERASE = '\x1b', '\x04', '\r\n', '\x7f\b'
SILENT_SECONDS = 2.0


class Console:
    def __init__(self, learner: 'RemoteLearner') -> None:
        self._learner = learner
        self.finished = False
        self._note = ''
        # A key keeps its class for as long as the console runs, whatever is undone or forgotten.
        self._keyed: list[str] = []
        self._question, self._typed = '', ''
        self._on_reply: Callable[[str], None] = self.teach
        self._actions: dict[str, Callable[[], None]] = {
            'n': self._ask_for_class,
            ' ': learner.stop_teaching,
            '0': learner.stop_teaching,
            'u': self._undo,
            'f': self._toggle_freeze,
            's': lambda: self._trigger('save'),
            'a': lambda: self._trigger('accept'),
            'm': self._learn_held_back,
            'r': self._ask_for_rename,
            'q': self._quit,
            END_OF_INPUT: self._quit,
        }

    def press(self, key: str) -> None:
        self._note = ''
        self._give_keys(*self._learner.facts['classes'])
        try:
            if self._question:
                self._type(key)
            elif key in CLASS_KEYS:
                self._pick(CLASS_KEYS.index(key))
            elif key.lower() in self._actions:
                self._actions[key.lower()]()
        except RobotLearningError as error:
            self._note = str(error)

    def screen(self, columns: int, rows: int) -> list[str]:
        learner = self._learner
        self._give_keys(*learner.facts['classes'])
        lines = status_lines(learner.facts, self._keyed, console=True)
        if (silence := time.monotonic() - learner.heard_at) > SILENT_SECONDS:
            lines = [f'{learner.name} has not answered for {silence:.0f} s.']
        prompt = f'{self._question}: {self._typed}_' if self._question else self._note
        top, bottom = _wrapped(lines, columns), _wrapped(['', *HELP, printable(prompt)], columns)
        return [*top[: max(rows - len(bottom), 1)], *bottom][:rows]

    def teach(self, name: str) -> None:
        require_teachable(self._learner, name)
        name = self._learner.class_named(name)
        self._give_keys(name)
        background = self._learner.facts.get('background')
        if not background or class_key(name) == class_key(background):
            self._learner.teach(name)
            return
        self._note = self._learner.request('mark', name)
        if not self._learner.facts['label']:
            self._learner.teach(background)

    def _give_keys(self, *names: str) -> None:
        self._keyed = list(dict.fromkeys([*self._keyed, *names]))[: len(CLASS_KEYS)]

    def _pick(self, number: int) -> None:
        if number >= len(self._keyed):
            raise RobotLearningError(f'There is no class {number + 1}. Press n to make one.')
        self.teach(self._keyed[number])

    def _ask(self, question: str, on_reply: Callable[[str], None]) -> None:
        self._question, self._typed, self._on_reply = question, '', on_reply

    def _type(self, key: str) -> None:
        if key in ENTER:
            self._question = ''
            if reply := self._typed.strip():
                self._on_reply(reply)
        elif key in (ESCAPE, END_OF_INPUT):
            self._question = ''
        elif key in ERASE:
            self._typed = self._typed[:-1]
        elif key.isprintable() and len(self._typed) < limits.LABEL_CHARACTERS:
            self._typed += key

    def _ask_for_class(self) -> None:
        # Whoever types a new name has left the old ground.
        if self._learner.label:
            self._learner.stop_teaching()
        self._ask('Class to teach', self.teach)

    def _ask_for_rename(self) -> None:
        self._ask('Class or cluster to rename', self._ask_for_new_name)

    def _ask_for_new_name(self, old: str) -> None:
        facts, old = self._learner.facts, self._learner.class_named(old)
        modes = [mode for model in facts['models'].values() for mode in model.get('modes', ())]
        clusters = [f'cluster{mode["cluster"]}' for mode in modes]
        if old not in facts['classes'] and f'cluster{old}' in clusters:
            old = f'cluster{old}'
        if old not in (known := [*facts['classes'], *clusters]):
            raise RobotLearningError(f'There is no class {old!r}. {suggest(old, known)}')
        self._ask(
            f'New name for {old}, or a class to merge it into', lambda n: self._rename(old, n)
        )

    def _rename(self, old: str, new: str) -> None:
        learner = self._learner
        if learner.label == old:
            learner.stop_teaching()
        self._note = learner.request('rename', f'{old}={new}')
        if old not in learner.facts['classes']:
            self._keyed = list(dict.fromkeys(new if name == old else name for name in self._keyed))

    def _learn_held_back(self) -> None:
        """One key must not let in a bad peer along with a label that was meant."""
        names = list(dict.fromkeys(each['name'] for each in self._learner.facts['held_back']))
        if len(names) > 1:
            self._ask(f'Which was meant, of {listed(names)}', self._say_meant)
        elif names:
            self._say_meant(names[0])
        else:
            self._note = 'Nothing is held back.'

    def _say_meant(self, name: str) -> None:
        self._note = self._learner.request('meant', name)

    def _undo(self) -> None:
        # In the other order the label topic could begin a stretch, which would be the one undone.
        self._trigger('undo')
        self._learner.stop_teaching()

    def _toggle_freeze(self) -> None:
        learning = not self._learner.facts['learning']
        self._learner.set_learning(learning)
        self._note = (
            'Learning is on.' if learning else 'Frozen. A label now only scores the answers.'
        )

    def _trigger(self, service: str) -> None:
        self._note = self._learner.trigger(service)

    def _quit(self) -> None:
        self.finished = True


def require_teachable(learner: 'RemoteLearner', name: str) -> None:
    if not learner.facts['takes_labels']:
        raise RobotLearningError(f'{learner.name} learns no classes: its config has no `label`.')
    if not name or not name.isprintable() or len(name) > limits.LABEL_CHARACTERS:
        raise RobotLearningError(
            f'A class needs a name of 1 to {limits.LABEL_CHARACTERS} printable characters.'
        )


def _wrapped(lines: list[str], columns: int) -> list[str]:
    # The last column stays free, as clearing the rest of a full line would erase it.
    width = max(columns - 1, 10)
    return [
        part
        for line in lines
        for part in textwrap.wrap(line, width, subsequent_indent='  ') or ['']
    ]

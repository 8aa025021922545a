"""What every model answers to, and the settings that come with each task."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import CONFIDENCE, LABEL, VALUES, Output
from robot_learning.answers.prediction import Prediction
from robot_learning.component import Forgetful
from robot_learning.errors import RobotLearningError
from robot_learning.numerics.softmax import MOST_PLAIN_SCORES, softmax
from robot_learning.settings import Names, Text


class Model(Forgetful):
    """A learner. A subclass writes `setup`, `predict` and `learn`, and may opt into more below."""

    input = Text('', 'The stage to read, or `raw`. Empty is the end of the chain.')
    # 'classify' learns a label, 'regress' learns targets, 'describe' needs neither.
    task: Any = 'describe'
    # The pipeline puts a scaler in front where needed: for 'unit' inputs unless they come from
    # one, and for 'comparable' inputs unless they come from any stage that learns. A model that
    # needs 'fixed' inputs reads the chain ahead of the stages that learn.
    needs: ClassVar[str] = 'unit'
    accepts_missing: ClassVar[bool] = False
    # Whether `predict` may give a `surprise`.
    gives_surprise: ClassVar[bool] = True
    # Whether a model that describes is also told the label, where there is one.
    takes_label: ClassVar[bool] = False

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        """Return what it gives, for topics, tables and bags alike. Its decisions add theirs."""
        return {'classify': [LABEL, CONFIDENCE], 'regress': [VALUES], 'describe': []}[task]

    def predict(self, x: np.ndarray) -> Prediction | None:
        """Answer for one row, changing nothing. None means that it cannot answer yet."""
        raise NotImplementedError

    def learn(self, x: np.ndarray, truth: Any) -> None:
        """Learn a finite row with its class name, its list of targets (NaN if missing), or None."""
        raise NotImplementedError

    @property
    def needs_truth(self) -> bool:
        """Whether a sample without its label or targets is of no use to it."""
        return self.task != 'describe'

    @property
    def learns_at_rest(self) -> bool:
        """Whether it wants the samples of a machine that stands still. Stream models always do."""
        return False

    @property
    def answer_names(self) -> Sequence[str]:
        """The names of the values in each prediction, where they are known beforehand."""
        return ()

    def forget(self, name: str) -> None:
        """Drop one class."""
        raise RobotLearningError(f'{type(self).__name__} cannot forget a class.')


class BlockModel(Model):
    """A model that writes `learn_many` in place of `learn`, and may answer by the block."""

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        """Return what `predict` gives for each of (n, inputs) finite rows, bit for bit."""
        return Answers.of(map(self.predict, rows))

    def learn(self, x: np.ndarray, truth: Any) -> None:
        self.learn_many(x[None], [truth])
        if isinstance(self, Background):
            self.advance()

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        """Learn a block of rows, in order. The caller goes on using both arguments."""
        raise NotImplementedError

    @property
    def longest_block(self) -> int:
        """The most samples that it is to be taught at once. With 1, none waits to be learned."""
        return 256


class Refittable(Model):
    """A model with its own way to learn again from the memory. Others get `setup` and `learn`."""

    # Whether `relearn` wants the memory in the order of arrival, and not shuffled.
    relearns_in_order: ClassVar[bool] = False

    def restart(self) -> None:
        """Get ready for `relearn`, because the inputs now mean something else."""
        raise NotImplementedError

    def recall(self, rows: np.ndarray) -> list[Any] | None:
        """Return what a restarted copy should be told about these rows, in place of truths."""
        return None

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        """Learn shuffled rows from memory, each of which stands for `weights` samples."""
        raise NotImplementedError

    def settle(self) -> bool:
        """Finish after `relearn`, a few milliseconds a call; return True when done."""
        return True

    @property
    def descends(self) -> bool:
        """Whether `relearn` takes small steps, so that a merge should go through it many times."""
        return False

    def spread_out(self) -> None:
        """It has relearned several robots' samples, from a start that suited only one."""


class Rescalable(Model):
    """A model that follows a change of its inputs' scale exactly. Others are refitted."""

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        """Take `gain * x + offset` from now on, where it took x."""
        raise NotImplementedError


class Renamable(Model):
    """A model that can rename a class. Others are taught again from the memory."""

    def rename(self, old: str, new: str) -> bool:
        """Give a class another name, or merge it into the class that has that name.

        False means that it cannot this time, and has changed nothing.
        """
        raise NotImplementedError


class Mergeable(Model):
    """A model whose statistics add up. Others are merged by a refit from the memories."""

    @property
    def merges_exactly(self) -> bool:
        """Whether `merge` serves under the present settings."""
        return True

    def merge(self, other: Any) -> None:
        """Take in what a model with the same settings and inputs has learned."""
        raise NotImplementedError


class Background(Model):
    """A model whose learning leaves work, which is done a slice for each sample."""

    def advance(self) -> bool:
        """Do a few milliseconds of it; return True if more remains.

        After learning, this is called once for each sample until it returns False.
        """
        raise NotImplementedError


class SlowlyRefitted(Background):
    """A model that learns mostly in long refits. Those go on while learning is off."""

    def wrap_up(self) -> None:
        """Teaching has ended for now. Begin the work that uses all of it, for `advance` to do."""
        raise NotImplementedError

    def defer_refits(self, deferred: bool) -> None:
        """While nobody wants its answers, it may skip whatever `wrap_up` will replace."""


class StreamModel(SlowlyRefitted):
    """A model that follows the stream, and so writes `follow` and `learn_at`.

    It meets every sample at once and in order. No guard holds a sample back from it, and it is
    never refitted from the pipeline's memory. `clear_stream` says that the stream starts over.
    """

    def predict(self, x: np.ndarray) -> None:
        """A row out of its stream has no answer."""

    def follow(self, time: float, x: np.ndarray, gate_open: bool) -> Prediction | None:
        """Answer for the next sample. Only what belongs to the stream may change."""
        raise NotImplementedError

    def learn_at(
        self, time: float, x: np.ndarray, truth: Any, published: Prediction | None
    ) -> None:
        """Learn a complete sample that `follow` has answered."""
        raise NotImplementedError

    def freeze(self) -> None:
        """Learning is off. This comes again with each change of settings, and after a load."""


class Reporting(Model):
    """A model that can tell about itself."""

    def summary(self) -> dict[str, Any]:
        """Return plain data, for `inspect`."""
        return {}

    def bytes_with_classes(self, count: int) -> int:
        """Return roughly how large it would be with so many classes, if that can be large."""
        return 0


class Alarming(Model):
    """A model whose novelty can raise an alarm."""

    def accept(self) -> None:
        """Expect a new kind of normal."""


class Classifier(Model):
    """A model that learns classes. It lists those it has met in `classes`."""

    label = Text('', 'Selector of the class to learn, in place of the top-level `label`.')
    task: Any = 'classify'
    classes: Sequence[str] = ()


class Regressor(Alarming):
    """A model that learns numbers, one for each of `outputs`."""

    targets = Names((), 'Selectors of the numbers to learn, in place of the top-level `targets`.')
    task: Any = 'regress'
    outputs: Sequence[str] = ()

    @property
    def answer_names(self) -> Sequence[str]:
        return self.outputs

    def add_outputs(self, names: Sequence[str]) -> None:
        """Learn more targets. They become known as their topics first speak."""
        self.outputs = [*self.outputs, *names]


def from_scores(classes: Sequence[str], scores: list[float]) -> Prediction:
    """Answer with the logs of the classes' probabilities, which may all be off by one amount."""
    top = max(scores)
    return Prediction(classes, softmax(scores, top), classes[scores.index(top)])


def answers_from_scores(classes: Sequence[str], scores: np.ndarray) -> Answers:
    """The same for a block, of shape (n, classes)."""
    if len(classes) > MOST_PLAIN_SCORES:
        return Answers.of(from_scores(classes, row) for row in scores.tolist())
    # Each step rounds as `softmax` does, which NumPy's own exp would not.
    logs = np.ascontiguousarray(scores.T)
    logs = logs - np.maximum.reduce(logs)
    weights = np.fromiter(map(math.exp, logs.ravel().data), float, logs.size).reshape(logs.shape)
    labels = np.array(classes, dtype=object)[scores.argmax(axis=1)]
    return Answers.of_values(classes, (weights / sum(weights)).T, label=labels)

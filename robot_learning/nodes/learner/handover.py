"""What a learner's process passes on when it starts afresh."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline

VARIABLE = 'ROBOT_LEARNING_HANDOVER'


@dataclass
class Handover:
    # The settings that were changed while the node ran.
    changes: dict[str, Any] = field(default_factory=dict)
    loaded: bool = False
    active: bool = False
    # Where the model waits, for a learner that has no `model_file`.
    model: str = ''
    # The label that holds, by selector; an operator's that has ended; and see `LatchedLabels`.
    labels: dict[str, str] = field(default_factory=dict)
    withheld: str = ''
    heard: dict[str, int] = field(default_factory=dict)

    @classmethod
    def received(cls) -> 'Handover':
        return cls(**json.loads(os.environ.pop(VARIABLE, '{}')))

    def variables(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(asdict(self))}

    def keep_model(self, pipeline: Pipeline) -> None:
        try:
            folder = tempfile.mkdtemp(prefix='robot_learning_')
        except OSError as error:
            raise RobotLearningError(f'Cannot make a temporary folder: {error}.') from error
        try:
            pipeline.save(path := Path(folder, 'model.npz'))
        except RobotLearningError:
            os.rmdir(folder)
            raise
        self.model = str(path)

    def take_model(self) -> Pipeline | None:
        if not self.model:
            return None
        path, self.model = Path(self.model), ''
        pipeline = Pipeline.load(path)
        path.unlink()
        path.parent.rmdir()
        return pipeline

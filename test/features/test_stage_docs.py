import re
from pathlib import Path

import yaml

from robot_learning.features import STAGES

PAGE = Path(__file__).parents[2] / 'docs' / 'stages.md'


def test_every_stage_has_a_snippet_with_valid_settings():
    shown = set()
    for snippet in re.findall(r'```yaml\n(.*?)```', PAGE.read_text('utf-8'), re.DOTALL):
        config = yaml.safe_load(snippet)
        assert set(config.pop('features')) >= set(config)
        for name, settings in config.items():
            STAGES[name].checked(settings)
        shown |= set(config)
    assert shown == set(STAGES)

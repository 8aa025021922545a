import re
from pathlib import Path

import yaml

from robot_learning.features import STAGES

PAGE = Path(__file__).parents[2] / 'docs' / 'stages.md'


def test_every_stage_is_described_and_the_snippets_are_valid():
    page, shown = PAGE.read_text('utf-8'), set()
    for snippet in re.findall(r'```yaml\n(.*?)```', page, re.DOTALL):
        config = yaml.safe_load(snippet)
        assert set(config.pop('features')) >= set(config)
        for name, settings in config.items():
            STAGES[name].checked(settings)
        shown |= set(config)
    assert 'window' in shown
    assert [name for name in STAGES if not re.search(f'`{name}`|# {name}$', page, re.M)] == []

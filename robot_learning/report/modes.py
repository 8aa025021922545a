"""The panel that says what sets each cluster apart, and when it occurs."""

from typing import Any

from robot_learning.report import markup
from robot_learning.report.drawing import MODEL
from robot_learning.scores.modes import mode_title, spare_names_text, trait_text, when_text


def modes_panel(scores: dict[str, Any]) -> str:
    rows = ['<tr><th>cluster</th><th>share</th><th>what sets it apart</th><th>when</th></tr>']
    for mode in scores['modes']:
        traits = '<br>'.join(markup.text(trait_text(trait)) for trait in mode['traits'])
        cells = (
            f'<i style="flex:1;height:14px;background:{MODEL};opacity:{max(own, 0.06)}"></i>'
            for own in mode['timeline']
        )
        when = f'<div style="display:flex">{"".join(cells)}</div>{markup.text(when_text(mode))}'
        texts = markup.text(mode_title(mode)), f'{mode["share"]:.0%}', traits, when
        rows.append(f'<tr>{"".join(f"<td>{each}</td>" for each in texts)}</tr>')
    caption = (
        f'The clusters as they are at the end, over the {scores["modes_seconds"]:,.0f} s in which '
        f"the model learned. Values are medians, in the sensors' own units. "
        f'{spare_names_text(scores)}'
    )
    table = f'<div class="scroll"><table>{"".join(rows)}</table></div>'
    return markup.panel('Modes', table, caption, wide=True)

"""A running learner's facts as lines of text, the most urgent first."""

from collections.abc import Iterator, Sequence
from typing import Any

from robot_learning.scores.modes import mode_lines
from robot_learning.text import listed, printable

BAR_WIDTH, NAME_WIDTH = 20, 24
Facts = dict[str, Any]


def status_lines(facts: Facts, keyed: Sequence[str] = (), *, console: bool = False) -> list[str]:
    """`keyed` are the classes that the keys from 1 stand for, taught yet or not."""
    lines = [_headline(facts), *_alarms(facts), *_held_back(facts), *_health(facts)]
    if classes := list(dict.fromkeys([*keyed, *facts['classes']])):
        lines += ['', *_class_table(facts, classes, keyed)]
    lines.append('')
    for name, model in facts['models'].items():
        lines.append(f'{name}: {"; ".join(filter(None, [_answer(model), *_scores(model)]))}')
        lines += [f'  {line}' for line in mode_lines(model, brief=console)]
    return [printable(line) for line in lines]


def _headline(facts: Facts) -> str:
    if facts['teaching']:
        state = f'TEACHING {facts["teaching"]} for {facts["teaching_seconds"]:.0f} s'
    elif not facts['learning']:
        state = f'FROZEN, scoring against {facts["label"]}' if facts['label'] else 'FROZEN'
    else:
        state = 'no label is being taught' if facts['takes_labels'] else 'learning'
    return f'{facts["node"]}: {state} ({facts["samples_learned"]:,} samples learned)'


def _alarms(facts: Facts) -> Iterator[str]:
    for name, model in facts['models'].items():
        if (alarm := model['alarm']) is None:
            continue
        if alarm['on']:
            yield f'ALARM of {name}, from {listed(alarm["causes"]) or "no single column"}'
        else:
            yield f'alarm of {name}: {"armed, and off" if alarm["armed"] else "not armed yet"}'


def _held_back(facts: Facts) -> Iterator[str]:
    for each in facts['held_back']:
        when = 'HELD BACK' if each['ongoing'] else 'held back earlier'
        yield f'{when}, {each["samples"]:,} samples: {each["text"]}'


def _health(facts: Facts) -> Iterator[str]:
    for part, status in facts['diagnostics'].items():
        if part == 'held back':
            continue
        if status['level'] != 'OK':
            yield f'{part}: {status["level"]}: {status["message"]}'
        elif part == 'inputs':
            yield f'{part}: {status["message"]}'


def _class_table(facts: Facts, classes: list[str], keyed: Sequence[str]) -> Iterator[str]:
    classifiers = [model for model in facts['models'].values() if model['task'] == 'classify']
    probabilities = classifiers[0]['values'] if classifiers else {}
    width = min(max(len(printable(name)) for name in [*classes, 'class']), NAME_WIDTH)
    yield f'  {"class":<{width}}  {"probability":<{BAR_WIDTH + 5}}  {"taught":>8}  held out'
    for name in classes:
        known = facts['classes'].get(name, {'seconds': 0, 'held_out': None})
        key = str(keyed.index(name) + 1) if name in keyed else ' '
        probability = probabilities.get(name)
        bar = '#' * round(BAR_WIDTH * (probability or 0))
        yield (
            f'{key} {printable(name):<{width}}  {_percent(probability):>4} {bar:<{BAR_WIDTH}}  '
            f'{known["seconds"]:6.0f} s  {_percent(known["held_out"]):>8}'
            + ('  needs more' if name == facts['needs_more'] else '')
        )


def _answer(model: Facts) -> str:
    if (cluster := model.get('cluster')) is not None:
        place = f'in cluster{cluster}' if cluster >= 0 else 'in no cluster yet'
        return f'says {model["answer"]}, {place}' if model['answer'] else place
    if model['answer']:
        return f'says {model["answer"]}'
    values = [f'{name} {value:.4g}' for name, value in model['values'].items() if value is not None]
    if values or not model['answering']:
        return listed(values, 3) or 'no answer'
    if alarm := model['alarm']:
        if alarm['on']:
            return 'says that something is wrong'
        return 'says normal' if alarm['armed'] else 'no verdict until it is armed'
    return 'no answer' if model['novelty'] is None else f'novelty {model["novelty"]:.2f}'


def _scores(model: Facts) -> Iterator[str]:
    held_out = model['held_out']
    if held_out and held_out['score'] is not None:
        yield f'held-out {_score(held_out["measure"], held_out["score"])}'
    elif model['task'] != 'describe':
        yield 'no held-out score'
    for when in ('frozen', 'learning'):
        for measure in ('accuracy', 'rmse'):
            if (score := model[f'{when}_scores'].get(measure)) is not None:
                yield f'{_score(measure, score)} while {when}'


def _score(measure: str, score: float) -> str:
    shown = _percent(score) if measure == 'accuracy' else f'{score:.3g}'
    return f'{measure.replace("_", " ")} {shown}'


def _percent(share: float | None) -> str:
    return '-' if share is None else f'{share:.0%}'

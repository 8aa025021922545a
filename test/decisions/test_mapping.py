import numpy as np
import pytest
from fixtures.records import FOLDER

from robot_learning import Pipeline, RobotLearningError
from robot_learning.config import Config


def taught(**settings):
    pipeline = Pipeline({'inputs': ['x'], 'label': 'y', 'models': ['bayes'], 'bayes': settings})
    rows = [[centre + n / 100] for n in range(30) for centre in (0, 5, 10)]
    pipeline.step_many(rows, labels=['gravel', 'tile', 'wet ice'] * 30)
    return pipeline


def mapped(pipeline, values, times=None):
    answers = pipeline.predict_many([[value] for value in values], times=times)
    return [answer['bayes'].mapped for answer in answers]


def test_an_unlisted_or_unknown_label_and_no_answer_give_the_fallback():
    pipeline = taught(map=['gravel=0.3', ' wet ice = 1e-1'], map_fallback=-1, unknown_quantile=0.99)
    assert mapped(pipeline, np.repeat([0.1, 5.1, 10.1, 500], 2))[1::2] == [0.3, -1, 0.1, -1]
    (output,) = [each for each in pipeline.config.models[0].outputs if each.name == 'mapped']
    assert output.absent == -1 and output.in_use


def test_the_map_is_live_and_survives_a_save(tmp_path):
    pipeline = taught()
    assert mapped(pipeline, [0.1]) == [None]
    pipeline.set({'bayes.map': ['gravel=2']})
    pipeline.save(tmp_path / 'model.npz')
    assert mapped(Pipeline.load(tmp_path / 'model.npz'), [0.1, 5.1]) == [2, 2]


@pytest.mark.parametrize(('given', 'expected'), [({}, 0.3), ({'map_fallback': 0}, 0)])
def test_the_fallback_is_the_least_number_of_the_map_unless_one_is_given(given, expected):
    pipeline = taught(map=['tile=1'], **given)
    pipeline.set({'bayes.map': ['tile=1', 'gravel=0.3']})
    assert mapped(pipeline, [10.1]) == [expected]
    (output,) = [each for each in pipeline.config.models[0].outputs if each.name == 'mapped']
    assert output.absent == expected


@pytest.mark.parametrize('name', ['format_1/asks.npz', 'format_2/decisions.npz'])
def test_an_older_file_loses_its_fallback_of_zero_unless_the_config_gives_it(name):
    pipeline = Pipeline.load(FOLDER / name)
    values = pipeline.config.values()
    setting = next(key for key in values if key.endswith('.map_fallback'))
    assert values.pop(setting) == 'auto'
    assert pipeline.resume(Config(values)).values()[setting] == 'auto'
    assert pipeline.resume(Config({**values, setting: 0})).values()[setting] == 0


def test_an_entry_names_its_class_however_it_is_typed():
    pipeline = taught(map=['Gravel=0.3', 'TILE=1', 'wet_ice=2'], map_rise_seconds=0)
    assert mapped(pipeline, [5.1, 10.1]) == [1, 2]


@pytest.mark.parametrize('steady', [False, True])
@pytest.mark.parametrize('rate', [1, 10, 100])
def test_it_falls_at_once_and_rises_only_after_a_second(steady, rate):
    values = np.repeat([0.1, 5.1, 0.1, 5.1, 0.1], [5 * rate, 1, 5 * rate - 1, 5 * rate, 1])
    times = 1.7e9 + np.arange(len(values)) / rate
    found = mapped(taught(map=['gravel=0.5', 'tile=1.2'], steady=steady), values, times)
    assert found == [0.5] * 11 * rate + [1.2] * 4 * rate + [0.5]


def test_it_rises_by_steps_and_starts_low_after_a_gap():
    pipeline = taught(map=['wet ice=0.1', 'gravel=0.5', 'tile=1.2'])
    times = np.append(np.arange(20), 100 + np.arange(12)) / 10
    found = mapped(pipeline, [0.1] * 5 + [5.1] * 27, 1000 + times)
    assert found == [0.1] * 10 + [0.5] * 5 + [1.2] * 5 + [0.1] * 10 + [1.2] * 2


def test_a_save_and_a_load_change_no_number(tmp_path):
    pipeline, times = taught(map=['gravel=0.5', 'tile=1.2']), 1000 + np.arange(12) / 10
    pipeline.set({'learning': False})
    pipeline.step_many([[5.1]] * 6, times=times[:6])
    pipeline.save(tmp_path / 'model.npz')
    found = mapped(Pipeline.load(tmp_path / 'model.npz'), [5.1] * 6, times[6:])
    assert found == [0.5] * 4 + [1.2] * 2


def test_it_follows_the_steady_label():
    pipeline = taught(map=['gravel=0.3', 'tile=1'], steady=True)
    found = mapped(pipeline, [0.1] * 20 + [5.1] * 20, [1000 + n / 10 for n in range(40)])
    assert found[:23] == [0.3] * 23 and found[-1] == 1


@pytest.mark.parametrize(
    'entries', [['gravel'], ['0.3'], ['gravel=0,3'], ['gravel=nan'], ['a=1', 'a=2'], [0.3]]
)
def test_a_wrong_entry_is_refused_with_an_example(entries):
    with pytest.raises(RobotLearningError, match=r"map must be a list like \['gravel=0.3'"):
        taught(map=entries)


def test_a_misspelt_class_is_pointed_out_but_an_untaught_one_is_not():
    (finding,) = taught(map=['gravle=0.3', 'Tile=1', 'grass=0.5']).heads[0].findings()
    assert "'gravle' but not the class 'gravel'" in finding[1]


@pytest.mark.parametrize('fill', ['last', 'zero'])
@pytest.mark.parametrize(('features', 'back_at'), [([], 110), (['window'], 119)])
def test_fill_bridges_a_dropout_but_a_dead_input_gives_the_fallback(fill, features, back_at):
    settings = {'inputs': ['x', 'z'], 'label': 'y', 'models': ['bayes'], 'features': features}
    settings |= {'fill': fill, 'bayes.map': ['gravel=0.3', 'tile=1'], 'bayes.map_fallback': 0.1}
    settings |= {'window': {'seconds': 1, 'every': 0.1, 'statistics': ['mean']}} if features else {}
    rows = np.random.default_rng(0).normal(size=(330, 2))
    rows[100:, 0] += 20
    rows[220:235, 1] = rows[250:300, 1] = np.nan
    times, found = np.arange(330) / 10, []
    for size in (1, 7, 130):
        pipeline = Pipeline(settings)
        pipeline.step_many(rows[:200], labels=['gravel'] * 100 + ['tile'] * 100, times=times[:200])
        pipeline.set({'learning': False})
        answers = []
        for at in range(200, 330, size):
            answers += pipeline.step_many(rows[at : at + size], times=times[at : at + size])
        found.append([each['bayes'].mapped for each in answers])
    pipeline.clear_stream()
    singly = [pipeline.step(rows[n], time=times[n])['bayes'] for n in range(180, 330)][20:]
    assert found[0] == found[1] == found[2] == [each.mapped for each in singly]
    assert found[0][:69] == [1] * 69 and found[0][70:100] == [0.1] * 30
    assert max(found[0][100:back_at]) == 0.3 and found[0][-1] == 1

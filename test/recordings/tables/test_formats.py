"""One table in each format, and as each is usually saved."""

import gzip
import sys

import numpy as np
import pandas
import pytest
from scipy.io import savemat

from robot_learning.errors import RobotLearningError, missing_library
from robot_learning.recordings.tables.table import Table
from robot_learning.stream.wiring import Role, Wiring

TIME, KINDS = np.array([0.5, 1, 1.5]), ['ice', 'wet grass', 'béton']
Q = np.array([[1.5, -2], [3, 4], [5, 6]])
FLAT = pandas.DataFrame({'time': TIME, 'q[0]': Q[:, 0], 'q[1]': Q[:, 1], 'kind': KINDS})
NESTED = pandas.DataFrame({'time': TIME, 'q': list(Q), 'kind': KINDS})
DATED = FLAT.assign(time=pandas.to_datetime(TIME, unit='s'))
ARRAYS = {'time': TIME, 'q': Q, 'kind': KINDS}


def read(path, columns=(), inputs=('q',)):
    block = next(Table(path, columns).blocks(Wiring(inputs, ['kind'])))
    labels = [own.values for key, own in block.messages.items() if key.role is Role.LABEL]
    return block.rows.received.tolist(), block.rows.values.tolist(), np.ravel(labels).tolist()


def with_notes(path):
    with pandas.ExcelWriter(path) as book:
        pandas.DataFrame({'Exported on Monday': []}).to_excel(book, sheet_name='notes')
        FLAT.to_excel(book, sheet_name='log', index=False, startrow=2, startcol=1)


WRITERS = {
    'packed.CSV.GZ': lambda path: FLAT.to_csv(path, index=False, compression='gzip'),
    'numpy_cells.csv': lambda path: NESTED.to_csv(path, index=False),
    'list_cells.tsv': lambda path: NESTED.assign(q=Q.tolist()).to_csv(path, sep='\t'),
    'plain.xlsx': lambda path: FLAT.to_excel(path),
    'dated.xlsx': lambda path: DATED.to_excel(path, index=False),
    'notes.xlsx': with_notes,
    'plain.parquet': lambda path: FLAT.astype({'kind': 'category'}).to_parquet(path),
    'nested.parquet': lambda path: NESTED.to_parquet(path),
    'indexed.parquet': lambda path: DATED.set_index('time').tz_localize('UTC').to_parquet(path),
    'plain.npz': lambda path: np.savez(path, **ARRAYS, rate=2),
    'bytes.npz': lambda path: np.savez_compressed(
        path, time=TIME.astype('f4'), q=Q.T, kind=np.char.encode(KINDS)
    ),
    'padded.mat': lambda path: savemat(path, {**ARRAYS, 'rpm': 1797, 'note': 'first try'}),
    'cells.mat': lambda path: savemat(
        path, {**ARRAYS, 'q': Q.T, 'kind': np.array(KINDS, object)}, do_compression=True
    ),
}


@pytest.mark.parametrize('name', WRITERS)
def test_each_format_reads_alike(tmp_path, name):
    if library := {'xlsx': 'openpyxl', 'parquet': 'pyarrow'}.get(name.split('.')[1]):
        pytest.importorskip(library)
    WRITERS[name](path := tmp_path / name)
    assert read(path) == (TIME.tolist(), Q.tolist(), KINDS)


@pytest.mark.parametrize(
    ('shapes', 'rows'),
    [
        ({'q': (50, 3), 'tau': (50, 3), 'joints': (3,)}, 50),
        ({'q': (3, 50), 't': (50,), 'mean': (3,), 'deviation': (3,)}, 50),
        ({'q': (7, 50), 'tau': (7, 50)}, 50),
        ({'spectra': (20, 64), 'kind': (20,)}, 20),
    ],
)
def test_rows_are_the_samples_whatever_lies_beside_them(tmp_path, shapes, rows):
    np.savez(path := tmp_path / 'a.npz', **{name: np.ones(own) for name, own in shapes.items()})
    assert Table(path).survey().streams[0].timing.count == rows


def test_a_list_beside_a_wide_matrix_may_be_names_times_or_either(tmp_path):
    def names(columns=(), **beside):
        savemat(path := tmp_path / f'{"".join(beside)}.mat', {'q': np.ones((3, 50)), **beside})
        return Table(path, columns).names

    assert names(joints=KINDS) == names(cell=np.array(KINDS, object)) == ['q[0]', 'q[1]', 'q[2]']
    assert len(names(time=TIME)) == len(names(['q1..50', 'y'], y=TIME)) == 51
    assert names(['a', 'b', 'c'], gain=TIME) == ['a', 'b', 'c']
    assert len(names(turn=np.ones((2, 4)), bias=[1, 2])) == 3
    for beside in ({'gain': TIME}, {'joints': KINDS, 'units': ['m', 'm', 'rad']}):
        with pytest.raises(RobotLearningError, match=r'may have 50 rows, or 3 .*--columns'):
            names(**beside)


@pytest.mark.parametrize('first', ['1.5,oops,3', 'ERR,0,3', '0,ERR,ERR'])
def test_a_flawed_first_row_is_no_header(tmp_path, first):
    (path := tmp_path / 'a.csv').write_text(f'{first}\n4,5,6\n7,8,9\n')
    with pytest.raises(RobotLearningError, match=r'a header, or a row with a flaw.*--columns'):
        Table(path)
    assert read(path, ['', 'b', 'c'], ['c'])[0] == [0, 1, 2]


@pytest.mark.parametrize(
    ('top', 'names', 'rows'),
    [
        ('NA,-,ice', 'column1 column2 column3', 3),
        ('1,2,ice\nERR,ERR,ERR', 'column1 column2 column3', 4),
        ('Rig report,,', 'column1 column2 column3', 2),
        ('5,ice', 'column1 column2 column3', 2),
        ('a,b,kind\n-,-,ice', 'a b kind', 3),
        ('time,400,kind', 'time 400 kind', 2),
        ('400,410.5,Label', '400 410.5 Label', 2),
    ],
)
def test_the_first_row_is_told_from_a_header_and_a_fragment(tmp_path, top, names, rows):
    (path := tmp_path / 'a.csv').write_text(f'{top}\n4,5,ice\n7,8,mud\n')
    assert Table(path).names == names.split()
    assert Table(path).survey().streams[0].timing.count == rows


@pytest.mark.parametrize(
    ('text', 'columns', 'values'),
    [
        ('force\n1,5\n2\n-0,05\n', (), [[1.5], [2], [-0.05]]),
        ('1,5\n-0,25\n', (), [[1.5], [-0.25]]),
        ('force\n1,5\n2,5\n', ['force'], [[1.5], [2.5]]),
        ('1,5\n2,5\n', ['a', 'b'], [[1, 5], [2, 5]]),
        ('1,98\n2,510\n', (), [[1, 98], [2, 510]]),
        ('0,1 1,5\n0,2 2,5\n', (), [[0.1, 1.5], [0.2, 2.5]]),
        ('force\n' + '0\n' * 300 + '1,5\n', (), [[0]] * 300 + [[1.5]]),
    ],
    ids=range(7),
)
def test_a_decimal_comma_parts_no_columns(tmp_path, text, columns, values):
    (path := tmp_path / 'a.csv').write_text(text)
    assert read(path, columns, ['*'])[1] == values


@pytest.mark.parametrize(
    'text',
    [
        'force\n21,5\n21,6\n',
        '0,000\n1,007\n',
        '0,1\n7,1e-05\n',
        'a\n2,5\n3,50\n',
        '1,05\n2,5\n3,50\n',
    ],
)
def test_a_comma_that_may_be_either_is_refused(tmp_path, text):
    (path := tmp_path / 'a.csv').write_text(text)
    with pytest.raises(RobotLearningError, match=r'decimal comma or two numbers.*--columns'):
        Table(path)


@pytest.mark.parametrize(
    ('names', 'row'),
    [
        ('id,410,435,460,510', '1,5,3,4,2'),
        ('sample,62.5,125,250,500', '1,5,3,4,2'),
        ('id,400,410,420', '0,0.11,0.12,0.15'),
    ],
)
def test_a_header_may_name_columns_by_their_wavelength_or_frequency(tmp_path, names, row):
    (path := tmp_path / 'a.csv').write_text(f'{names}\n{row}\n{row}\n')
    assert Table(path).names == names.split(',')


@pytest.mark.parametrize('text', ['12,ERR,340,512\n13,5,520,300\n', 'err,1,2.5,4,9\n0,-1,2,4,9\n'])
def test_a_flawed_row_whose_numbers_happen_to_rise_is_no_header(tmp_path, text):
    (path := tmp_path / 'a.csv').write_text(text)
    with pytest.raises(RobotLearningError, match='a header, or a row with a flaw'):
        Table(path)


def test_a_short_first_line_is_counted(tmp_path):
    (path := tmp_path / 'a.csv').write_text('1.5,2.5\n1.5,2.5,ice\n1.6,2.6,mud\n')
    assert Table(path).survey().warnings == ['1 skipped: first line, which has too few cells.']


def test_classes_that_savetxt_wrote_are_whole_numbers(tmp_path):
    np.savetxt(path := tmp_path / 'a.txt', np.c_[Q, [0, -1, 12]], header='q[0] q[1] kind')
    assert read(path)[1:] == (Q.tolist(), ['0', '-1', '12'])


def test_empty_cells_of_arrays_are_missing(tmp_path):
    q, kind = np.empty((2, 3), object)
    q[:], kind[:] = [np.empty(0), *Q[1:]], ['ice', np.empty(0), 'mud']
    savemat(path := tmp_path / 'a.mat', {'time': TIME, 'q': q, 'kind': kind})
    assert read(path) == ([1, 1.5], Q[1:].tolist(), ['', 'mud'])


def test_parquet_keeps_empty_categories_empty_and_its_index_is_no_input(tmp_path):
    pytest.importorskip('pyarrow')
    frame = FLAT.assign(kind=pandas.Categorical(['ice', None, 'mud'])).set_axis([0, 4, 5])
    frame.to_parquet(path := tmp_path / 'a.parquet')
    assert read(path, inputs=['*'])[1:] == (Q.tolist(), ['ice', '', 'mud'])


@pytest.mark.parametrize('options', [{}, {'index': False}, {'sep': '\t'}])
def test_columns_that_pandas_has_numbered(tmp_path, options):
    pandas.DataFrame(Q).assign(kind=KINDS).to_csv(path := tmp_path / 'a.csv', **options)
    assert read(path, inputs=['*'])[1:] == (Q.tolist(), KINDS)


@pytest.mark.parametrize('length', [3, 40])
@pytest.mark.parametrize('form', [list, np.array])
@pytest.mark.parametrize('options', [{}, {'sep': '\t'}, {'header': False}])
def test_a_table_of_only_vectors(tmp_path, length, form, options):
    values = np.random.default_rng(0).normal(size=(80, 2, length)).round(4)
    frame = pandas.DataFrame([[form(own) for own in row] for row in values.tolist()])
    frame.set_axis(['q', 'tau'], axis=1).to_csv(path := tmp_path / 'a.csv', index=False, **options)
    assert read(path, inputs=['*'])[1] == values.reshape(80, -1).tolist()


def test_structs_give_dotted_names_and_what_is_no_column_is_listed(tmp_path):
    savemat(path := tmp_path / 'a.mat', {'log': {'t': TIME, 'imu': {'q': Q}}, 'rpm': 1797})
    assert Table(path).names == ['log.t', 'log.imu.q[0]', 'log.imu.q[1]']
    assert list(Table(path).survey().left_out) == ['rpm']
    assert Table(path, ['time', 'q1..2']).names == ['time', 'q1', 'q2']


@pytest.mark.parametrize(
    'text',
    [
        '0.5,1.5,-2,ice\n1,3,4,wet grass\n1.5,5,6,béton\n',
        '# rig 7\n0,5;1,5;-2;ice;9\n\n1;3;4;wet grass;9\n1,5;5;6;béton;9',
        '0.5,1.5,-2,ice;\n1,3,4,wet grass;\n1.5,5,6,béton;',
        'a,b,c,d\n0.5,1.5,-2,ice\n1,3,4,wet grass\n1.5,5,6,béton\n',
        'Q2,q1,time,kind\n-2,1.5,0.5,ice\n4,3,1,wet grass\n6,5,1.5,béton\n',
    ],
)
def test_columns_are_named_by_position_unless_the_header_has_them_elsewhere(tmp_path, text):
    (path := tmp_path / 'a.csv').write_text(text, 'utf-8')
    assert read(path, ['time', 'q1..2', 'kind'], ['q1', 'q2']) == (TIME.tolist(), Q.tolist(), KINDS)


def test_without_a_header_columns_are_numbered_and_no_row_is_lost(tmp_path):
    (path := tmp_path / 'a.csv').write_text('1,NA,3\n4,5,6\nrestart,now\n7,8,9\n')
    assert Table(path).names == ['column1', 'column2', 'column3']
    assert read(path, inputs=['column3'])[1] == [[3], [6], [9]]
    assert list(Table(path, ['a', '', 'c']).survey().left_out) == ['column2']
    with pytest.raises(RobotLearningError, match=r'no header.*--columns'):
        read(path)
    with pytest.raises(RobotLearningError, match=r'has 3 columns.*names 4'):
        Table(path, ['q1..4'])


@pytest.mark.parametrize('suffix', ['.mat', '.npz', '.csv.gz'])
@pytest.mark.parametrize(
    'content',
    [b'', b'PK\3\4', gzip.compress(b'a,b\n1,2\n' * 99, mtime=0)[:-12]],
    ids=['empty', 'cut_zip', 'cut_gzip'],
)
def test_a_damaged_file_is_refused(tmp_path, suffix, content):
    (path := tmp_path / f'a{suffix}').write_bytes(content)
    with pytest.raises(RobotLearningError, match=r'cannot be (read|unpacked)|is empty'):
        Table(path)


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / 'sprung').touch, ()

    np.savez(path := tmp_path / 'a.npz', q=Q, kind=np.array([Trap()] * 3))
    with pytest.raises(RobotLearningError, match='pickled'):
        Table(path)
    assert not (tmp_path / 'sprung').exists()


@pytest.mark.parametrize(('name', 'library'), [('a.xlsx', 'openpyxl'), ('a.parquet', 'pyarrow')])
def test_a_missing_library_is_named(tmp_path, monkeypatch, name, library):
    for module in (library, f'{library}.parquet'):
        monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).touch()
    with pytest.raises(ModuleNotFoundError) as caught:
        Table(tmp_path / name)
    assert f'pip install {library}' in missing_library(caught.value)

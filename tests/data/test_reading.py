import gzip

import pytest

import ruleforge
from ruleforge.data.cells import read_for_learning
from ruleforge.data.reading import read_table

CLEAN = 'n,name,on\n1.5,"Zoë, B",2026-01-31\n,NA,\n'


def read(tmp_path, data, name="a.csv"):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_for_learning(read_table(tmp_path / name), ())


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), "a.csv"),
        (gzip.compress(CLEAN.encode()), "a.csv.gz"),
        ("n;name;on\n1.5;Zoë, B;2026-01-31\n;NA;\n", "a.csv"),
        ("n\tname\ton\n1.5\tZoë, B\t2026-01-31\n\tNA\t", "a.tsv"),
        ('\nn , name, on\n 1.50 , "Zoë, B", 2026-01-31\n\n?,NA,n/a\n,,\n', "a.csv"),
    ],
    ids=["windows", "gzip", "semicolons", "tabs", "spaces and marks"],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, data, name):
    assert read(tmp_path, data, name)[0].equals(read(tmp_path, CLEAN)[0])


def test_types_follow_from_the_cells(tmp_path):
    frame, warnings = read(tmp_path, "n,zip,ok,country\n1,01234,TRUE,NA\nNA,20095,false,DE\n")
    assert frame.to_numpy()[0].tolist() == [1, "01234", True, "NA"]
    assert (frame["n"].isna().tolist(), warnings) == ([False, True], [])


def test_a_stray_word_among_numbers_is_pointed_out(tmp_path):
    _, (warning,) = read(tmp_path, "n\n1\n2\n3\nfour\n5\n6\n")
    assert 'row 4 (line 5): n is "four"' in warning


@pytest.mark.parametrize(
    ("data", "name", "says"),
    [
        (CLEAN.encode("cp1252"), "a.csv", "line 2 is not UTF-8"),
        (CLEAN.encode("utf-16"), "a.csv", "not UTF-8"),
        ('a,b\n1,"open\n2,3\n', "a.csv", "line 2 has a misplaced double quote"),
        ("Sales in 2026\na,b\n1,2\n", "a.csv", "first line must name the columns"),
        ("a,a\n1,2\n", "a.csv", "2 columns named a"),
        (CLEAN, "a.csv.gz", "cannot be unzipped"),
        (CLEAN, "a.xlsx", "use CSV or TSV"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, data, name, says):
    with pytest.raises(ruleforge.DataError, match=says):
        read(tmp_path, data, name)

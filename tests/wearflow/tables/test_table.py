import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.errors import InputError
from wearflow.tables.table import read_table


def table_of(folder, text, required=("tool",)):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, required)


@given(
    values=st.lists(st.floats(-1e9, 1e9), max_size=8),
    tool=st.sampled_from(["007", "NA", "1.1", "a,b;c", 'Ø6 "long"']),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    title=st.sampled_from(["", "\ufeff", "sep=;\n", 'Tool life, 1/2" mill\n\n']),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_spelling_gives_the_values_back(tmp_path_factory, values, tool, separator, mark, title, newline):
    values = [0.5, *values]  # shows which mark is the decimal one
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerow([" TOOL ", "x"])
    for value in values:
        writer.writerows([[tool, repr(value).replace(".", mark)], ["", ""]])
    table = table_of(tmp_path_factory.getbasetemp(), title + text.getvalue())
    assert table.names(0) == [tool] * len(values)
    assert table.numbers([1])[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("text", "value"),
    [("tool,x\na,1.234", 1.234), ("tool;x\na;1,234", 1.234), ("tool;x\na;1.234\nb;0.5", 1.234)],
)
def test_three_decimals_are_read_where_the_file_shows_its_mark(tmp_path, text, value):
    assert table_of(tmp_path, text).numbers([1])[0, 0] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('tool,x\na,"1,234"', "line 2, column 'x'.*thousands"),
        ("tool;x\na;0,5\nb;1.234", "line 3, column 'x'.*thousands"),
        ("tool\tx\na\t1,234", "thousands"),
        ("tool;x\na;1.234,5", "thousands separator; save"),
        ("title\n\ntool,x\n\na,1O", "line 5.*'1O' is not a number"),
        ("tool,x\na,0,5", "line 2: 3 cells under 2.*semicolons"),
        ('tool,x,note\na,1,"oops\nb,2,\nc,3,', "line 2: a quotation mark"),
        ("tool,x,Tool\na,1,b", "two columns are named 'Tool'"),
        ("name,x\na,1", "no row.*has the column names tool"),
        ("tool,x\nFräser,1".encode("cp1252"), "line 2.*--encoding"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        table = table_of(tmp_path, text)
        table.names(0), table.numbers([1])


def test_text_columns_are_told_from_badly_spelt_numbers(tmp_path):
    table = table_of(
        tmp_path,
        "tool,material,day,feed,low,typo,empty\n"
        "a,6061,1.2.2024,0.1 min,(2.5),1,\nb,316L,2.2.2024,0.2 min,(3),x,",
    )
    assert [table.columns[at] for at in range(7) if table.holds_numbers(at)] == ["feed", "low", "typo"]


def test_index_repeated_header_and_total_are_not_data(tmp_path):
    table = table_of(tmp_path, ",tool,x,\n0,a,1,\n,tool,x,\n1,b\n,Total,1,\n")
    assert table.other_columns("tool") == [2]
    np.testing.assert_array_equal(table.numbers([2]), [[1], [np.nan]])


def test_a_column_of_points_among_decimal_commas_is_not_taken_at_its_word(tmp_path):
    (path := tmp_path / "t.csv").write_text("tool;depth;rpm\nT1;0,5;6.400\nT2;1,5;7.200\n")
    with pytest.raises(InputError, match=r"line 2, column 'rpm'.*thousands"):
        read_table(path, ["tool"]).numbers([1, 2])

import csv

from wearflow.tables.table import read_table
from wearflow.tables.writing import write_table


def test_a_name_that_looks_like_a_formula_stays_text_and_reads_back(tmp_path):
    names = ["=1+1", "@x", "-T1", 'a;"b",c']
    with (tmp_path / "t.csv").open("w", newline="") as file:
        write_table(file, ["tool", "+x"], [{"tool": name, "+x": -1.5} for name in names])
    cells = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert cells[:2] == [["tool", "'+x"], ["'=1+1", "-1.5"]]
    table = read_table(tmp_path / "t.csv", ["tool"])
    assert (table.columns, table.names(0)) == (("tool", "+x"), names)

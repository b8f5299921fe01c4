import zipfile

import openpyxl
import pytest

from wearflow.datasets.force import open_force_dataset
from wearflow.datasets.wear import read_wear
from wearflow.errors import InputError
from wearflow.tables import workbook

HEADER = ["Tool", "CUT", "Wear (mm)"]


def save(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))


def test_tools_are_named_as_their_cells_show_them(tmp_path):
    rows = [["Trial"], [], HEADER, ["007", 2, 0.1], [], [12.0, 1.0, 1.125], [7, 1, 0.05], [12, 2]]
    book = save(tmp_path / "Wear.XLSX", [["notes"]], rows)
    book.worksheets[-1]["A7"].number_format = "000"
    book.worksheets[-1]["C8"].number_format = "0.00"
    book.save(tmp_path / "Wear.XLSX")
    assert read_wear(tmp_path) == {"007": {1: (50,), 2: (100,)}, "12": {1: (1125,)}}


def test_a_formula_counts_only_with_a_saved_value(tmp_path):
    save(tmp_path / "wear.xlsx", [HEADER, ["T1", 1, "=1/8"]])
    with pytest.raises(InputError, match="cell C2: the formula has no saved value"):
        read_wear(tmp_path)
    rewrite(tmp_path / "wear.xlsx", b"</f><v", b"</f><v>0.125</v><v")
    rewrite(tmp_path / "wear.xlsx", b'ref="A1:C2"', b'ref="A1:A1"')
    assert read_wear(tmp_path) == {"T1": {1: (125,)}}


def test_features_and_conditions(tmp_path):
    save(tmp_path / "features.xlsx", [["tool", "cut", "rms"], [12, 1, 2.5]])
    save(tmp_path / "conditions.xlsx", [["tool", "feed"], ["12", "0,2"]])
    (cut,) = open_force_dataset(tmp_path).messages("12")
    assert (cut.features, cut.conditions) == ({"rms": 2.5}, {"feed": 0.2})


def test_doubt_and_excess_are_explained(tmp_path, monkeypatch):
    path = tmp_path / "wear.xlsx"
    save(path, [[], HEADER, ["T1", 1, "#DIV/0!"]])
    with pytest.raises(InputError, match=r"line 3.*not a number"):
        read_wear(path)
    save(path, [HEADER], [HEADER])
    with pytest.raises(InputError, match="join them in one"):
        read_wear(path)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_wear(path)
    (tmp_path / "wear.csv").touch()
    with pytest.raises(InputError, match=r"both wear\.csv and wear\.xlsx"):
        read_wear(tmp_path)

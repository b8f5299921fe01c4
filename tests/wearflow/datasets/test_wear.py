import numpy as np
import pytest

from wearflow.datasets.wear import read_wear
from wearflow.errors import InputError


def wear_of(folder, text):
    (folder / "Wear.CSV").write_text(text, encoding="utf-8")
    return read_wear(folder)


@pytest.mark.parametrize(
    "text",
    [
        "tool,cut,flute1_um,flute2_um\n007,1,57.1,60\n007,3,,80\nNA,2,10,20\n",
        "\ufeffWear log\n\nCut; Flute2 (mm);TOOL;Flute1 [µm];depth_mm;note\n"
        "3,0;0,08;007;n/a;2;chipped\n;;;;;\n2;0,02;NA;10;2;\n1;0,06;007;57,1;2;\n9;;idle;;2;\n",
        "tool\tcut\tflute1_mm\tflute2_mm\n007\t1\t0.0571\t\n007\t1\t0.0571\t0.06\n007\t3.0\t-\t0.08\nNA\t2\t.01\t.02",
        "tool,cut,flute1,flute2_mm,depth,feed\n,,µm,[mm],mm,mm/rev\n007,1,57.1,0.06,2,1\n007,3,,0.08,2,1\n"
        "tool,cut,flute1,flute2_mm,depth,feed\n,,µm,[mm],mm,mm/rev\nNA,2,10,0.02,2,1\n",
        "tool;cut;A;B (µm)\n[-];No.;microns;-\n007;1;57,1;60\n007;3;;80\nNA;2;10;20\n",
        "tool,cut,VB (µm) flute 1,VB in mm flute 2\n007,1,57.1,0.06\n007,3,,0.08\nNA,2,10,0.02\n",
        "tool,cut,wear_um,wear_um.1,wear_limit_um,Overhang (mm),speed (mm/min)\n"
        "007,1,57.1,60,300,40,900\n007,3,,80,300,40,900\nNA,2,10,20,300,40,900\n",
    ],
)
def test_readings_as_people_save_them(tmp_path, text):
    readings = wear_of(tmp_path, text)
    np.testing.assert_equal(readings, {"007": {1: (57.1, 60), 3: (np.nan, 80)}, "NA": {2: (10, 20)}})
    assert list(readings["007"]) == [1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tool,cut,VB\na,1,0.1", "line 1: the column 'VB' has no unit; name it VB_um or VB_mm"),
        ("tool,cut,flute1_um,flute2\na,1,10,20", "'flute2' has no unit"),
        ("tool,cut,flute1_um,Flute 2 VB\na,1,10,20", "'Flute 2 VB' has no unit"),
        ("tool,cut,vb_um\n,,mm\na,1,2", "line 2, column 'vb_um': the unit 'mm' is not the one in the name"),
        ("tool,cut,vb\n,,inch\na,1,0.004", "line 2, column 'vb': 'inch' is neither µm nor mm"),
        ("tool,cut,vb_um\na,1,0\na,2,0.12", "line 3.*no reading reaches 1 µm"),
        ("tool,cut,size\na,1,0.1", "no column is wear with a unit"),
        ("tool,cut,wear_um\na,1,10\na,2,-1", "line 3.*negative"),
        ("tool,cut,wear_mm\na,1,120", "line 2.*check the unit"),
        ("tool,cut,wear_um\na,1,10\na,2,11\na,1,12", "line 4.*also on line 2"),
        ("tool,cut,wear_um\na,0,10", "line 2.*not a cut number"),
        ("tool,cut,wear_um\na,1.5,10", "not a cut number"),
        ("tool,cut,wear_um\na,1,10\n,2,11", "line 3, column 'tool'.*every row"),
    ],
)
def test_doubtful_readings_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=f"Wear.CSV.*{message}"):
        wear_of(tmp_path, text)


def test_a_folder_with_no_readings_says_what_to_add(tmp_path):
    with pytest.raises(InputError, match=r"wear\.csv is missing"):
        read_wear(tmp_path)


def test_real_readings_in_millimetres(real_data):
    assert read_wear(real_data / "force" / "nuaa")["W1"][1] == (50, 120, 100, 50)


def test_a_length_of_unknown_name_outweighs_a_flute_only_with_a_warning(tmp_path, caplog):
    readings = wear_of(tmp_path, "tool,cut,vb_um,notch_um,width_mm\na,1,50,20,3\n")
    assert readings == {"a": {1: (20, 50, 3000)}}
    assert len(caplog.messages) == 1
    assert "'width_mm' counts as wear" in caplog.text


def test_letter_case_is_forgiven_unless_it_tells_tools_apart(tmp_path):
    (tmp_path / "wear.csv").write_text("tool,cut,vb_um\nt1,1,10\nT1,2,20\na,1,30\nA,1,40\n")
    readings = read_wear(tmp_path, ["T1", "a", "A"])
    assert readings == {"T1": {1: (10,), 2: (20,)}, "a": {1: (30,)}, "A": {1: (40,)}}

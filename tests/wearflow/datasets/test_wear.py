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
        "tool;cut;Edge A;Edge B (µm)\n[-];No.;microns;-\n007;1;57,1;60\n007;3;;80\nNA;2;10;20\n",
        "tool,cut,VB (µm) flute 1,VB in mm flute 2\n007,1,57.1,0.06\n007,3,,0.08\nNA,2,10,0.02\n",
        "tool,cut,wear_um,wear_um.1,wear_limit_um,Overhang (mm),speed (mm/min)\n"
        "007,1,57.1,60,300,40,900\n007,3,,80,300,40,900\nNA,2,10,20,300,40,900\n",
        "tool,cut,Blade 1 [µm],Blade 2 [µm],Ø (mm),crater wear (µm),AP [mm]\n"
        "007,1,57.1,60,8,400,2\n007,3,,80,8,500,2\nNA,2,10,20,8,300,2\n",
        "tool,cut,tooth,VB (µm)\n007,1,2,60\n007,1,1,57.1\n007,3,2,80\nNA,2,1,10\nNA,2,2,20\n",
        "tool,cut,Edge No.,vb_um\n007,1,A,57.1\n,,B,60\n,3,B,80\nNA,2,A,10\n,,B,20\n",
        "tool,cut,flute1_um,flute2_um\n007,0,0,0\n,1,57.1,60\n,3,,80\nNA,0,2,3\n,2,10,20\nnew,0,0,0\n",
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
        ("tool,cut,size\na,1,0.1", "no column is plainly flank wear, among 'size'"),
        ("tool,cut,A (mm),B (mm),D (mm)\na,1,0.1,0.2,6", "among 'A .mm.', 'B .mm.', 'D .mm.'.*wear_columns"),
        ("tool,cut,crater wear (µm)\na,1,100", "no column is plainly flank wear"),
        ("tool,cut,vb_um,corner wear (µm)\na,1,50,90", "is 'corner wear .µm.' flank wear"),
        ("cutter,pass,vb_um\na,1,50", "rename the right ones among 'cutter', 'pass', 'vb_um'"),
        ("tool,cut,wear_um\na,1,10\na,2,-1", "line 3.*negative"),
        ("tool,cut,wear_mm\na,1,120", "line 2.*check the unit"),
        ("tool,cut,wear_um\na,1,10\na,2,11\na,1,12", "line 4.*also on line 2"),
        ("tool,cut,wear_um\na,-1,10", "line 2.*not a cut number"),
        ("tool,cut,wear_um\na,1.5,10", "not a cut number"),
        ("tool,cut,wear_um\na,1,10\na,2,11\n,3,12", "line 4, column 'tool'.*every row"),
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


def test_the_dataset_names_the_wear_columns_and_the_encoding(tmp_path):
    (tmp_path / "wear.csv").write_text("tool;cut;links (µm);rechts (µm);D (mm)\nFräser;1;50;60;6\n", "cp1252")
    with pytest.raises(InputError, match=r"line 1: .*--encoding"):
        read_wear(tmp_path)
    (tmp_path / "dataset.toml").write_text('wear_columns = ["links (µm)", "Rechts (µm)"]', "utf-8")
    assert read_wear(tmp_path, encoding="cp1252") == {"Fräser": {1: (50, 60)}}
    (tmp_path / "dataset.toml").write_text('wear_columns = ["links (µm)"]\nencoding = "cp1252"', "utf-8")
    assert read_wear(tmp_path) == {"Fräser": {1: (50,)}}


@pytest.mark.parametrize(("saved", "named"), [("utf-16", None), ("utf-8", "cp1252"), ("utf-8-sig", "cp1252")])
def test_text_in_the_wrong_encoding_is_never_garbled(tmp_path, saved, named):
    (tmp_path / "wear.csv").write_text("tool,cut,vb_um\nFräser,1,50\n", saved)
    with pytest.raises(InputError, match="--encoding"):
        read_wear(tmp_path, encoding=named)
    assert read_wear(tmp_path, encoding=saved) == {"Fräser": {1: (50,)}}


def test_a_remark_that_does_not_decode_does_no_harm(tmp_path):
    (tmp_path / "wear.csv").write_text("Prüfung\ntool,cut,vb_um,note\nT1,1,50,schön\n", "cp1252")
    assert read_wear(tmp_path) == {"T1": {1: (50,)}}


def test_letter_case_is_forgiven_unless_it_tells_tools_apart(tmp_path):
    (tmp_path / "wear.csv").write_text("tool,cut,vb_um\nt1,1,10\nT1,2,20\na,1,30\nA,1,40\n")
    readings = read_wear(tmp_path, ["T1", "a", "A"])
    assert readings == {"T1": {1: (10,), 2: (20,)}, "a": {1: (30,)}, "A": {1: (40,)}}

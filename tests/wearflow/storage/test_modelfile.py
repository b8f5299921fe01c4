import zipfile

import numpy as np
import pytest

from wearflow.errors import InputError
from wearflow.storage.modelfile import ModelFile, read_model, write_model

MODEL = ModelFile("force", {"names": ["µ"]}, {"grid": np.arange(6.0).reshape(2, 3)})


def test_a_model_comes_back_as_it_was(tmp_path):
    write_model(tmp_path / "new" / "m", MODEL)
    assert read_model(tmp_path / "new" / "m").to_bytes() == MODEL.to_bytes()


def test_a_pickle_inside_is_refused(tmp_path):
    write_model(tmp_path / "m", MODEL)
    with zipfile.ZipFile(tmp_path / "m", "a") as archive, archive.open("code.npy", "w") as member:
        np.save(member, np.array([print], object))
    with pytest.raises(InputError, match="not a wearflow model"):
        read_model(tmp_path / "m")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("wearflow.json", '{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade wearflow"):
        read_model(tmp_path / "m")


def test_a_truncated_file_is_refused(tmp_path):
    whole = MODEL.to_bytes()
    for length in range(0, len(whole), 23):
        (tmp_path / "m").write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            read_model(tmp_path / "m")


def test_a_model_that_cannot_be_written_is_named_as_the_user_did(tmp_path):
    (taken := tmp_path / "taken").mkdir()
    with pytest.raises(OSError) as raised:
        write_model(taken, ModelFile("force", {}, {}))
    assert raised.value.filename == str(taken)

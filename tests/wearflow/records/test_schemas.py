import json
import struct
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from connectors.kafka.cluster import TOPICS
from tests.conftest import ROOT
from tests.stored.running import HERE
from wearflow.records.schemas import RECORDS

PUBLISHED = ROOT / "docs" / "schemas"
STORED = sorted(HERE.glob("v*/records/*"))


def schemas(folder):
    return {path.stem: json.loads(path.read_bytes()) for path in folder.glob("*.json")}


def test_the_published_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "wearflow.records.schemas", tmp_path], check=True)
    assert schemas(PUBLISHED) == schemas(tmp_path), "run: python -m wearflow.records.schemas docs/schemas"


def test_every_topic_has_a_schema_and_a_stored_record():
    assert {name.removesuffix(".header") for name in RECORDS} == {path.stem for path in STORED} == {*TOPICS}


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-3]}-{path.name}")
def test_a_stored_record_is_valid_and_a_damaged_one_is_not(path):
    name, value = path.stem, path.read_bytes()
    if path.suffix == ".bin":
        start = {"samples": 12, "frames": 8}[name]
        name, value = f"{name}.header", value[start : start + struct.unpack_from("<I", value, 4)[0]]
    schema, record = schemas(PUBLISHED)[name], json.loads(value)
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    validator.validate(record)
    assert not validator.is_valid({**record, "schema_version": 99})
    assert not validator.is_valid({**record, schema["required"][0]: []})

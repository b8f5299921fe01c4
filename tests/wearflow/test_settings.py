import pytest

from connectors.kafka.cluster import client_config
from wearflow.errors import InputError
from wearflow.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "wearflow.toml").write_text(text, "utf-8")
        return load_settings(tmp_path / "wearflow.toml")

    return load


def test_variables_override_the_file_and_leave_the_rest(load, monkeypatch):
    monkeypatch.setenv("WEARFLOW_KAFKA__PARTITIONS", "9")
    monkeypatch.setenv("WEARFLOW_KAFKA__PROPERTIES__SASL_PASSWORD", "hunter2")
    kafka = load('[kafka]\npartitions = 2\ntopic_prefix = "p"\nproperties = {"linger.ms" = 7}').kafka
    assert (kafka.partitions, kafka.topic_prefix) == (9, "p")
    assert client_config(kafka).items() >= {"sasl.password": "hunter2", "linger.ms": "7"}.items()
    assert "hunter2" not in repr(kafka)


def test_properties_may_be_written_without_quotes(load):
    kafka = load('[kafka.properties]\nsasl.mechanism = "PLAIN"\nenable.idempotence = true').kafka
    assert client_config(kafka).items() >= {"sasl.mechanism": "PLAIN", "enable.idempotence": "true"}.items()


def test_model_paths_count_from_the_file(load, tmp_path):
    settings = load('\ufeffmodels = ["a.model"]\n[tool_types.ball6]\nmodels = "b.model"')
    assert settings.models + settings.tool_types["ball6"].models == (
        tmp_path / "a.model",
        tmp_path / "b.model",
    )


@pytest.mark.parametrize("text", ["modles = []", '[kafka]\nbootstrap_server = "hunter2"'])
def test_a_misspelt_setting_is_an_error_that_shows_no_value(load, text):
    with pytest.raises(InputError, match="no such setting") as error:
        load(text)
    assert "hunter2" not in str(error.value)

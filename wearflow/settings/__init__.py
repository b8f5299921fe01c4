"""`wearflow.toml`, with `WEARFLOW_*` variables on top."""

from wearflow.settings.load import KEEP_RETIRED_HOURS, KafkaSettings, Settings, load_settings

__all__ = ["KEEP_RETIRED_HOURS", "KafkaSettings", "Settings", "load_settings"]

"""Load growth, breakage and sensor faults, from a tool's own cuts and no model. See docs/alerts.md."""

from wearflow.force.monitor.channels import watched
from wearflow.force.monitor.step import watch, without_faults

__all__ = ["watch", "watched", "without_faults"]

"""Load growth, breakage and sensor faults, from a tool's own cuts and no model. See docs/dashboard.md."""

"""The dataflows. Wiring only."""

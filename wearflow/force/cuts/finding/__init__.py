"""Finds cuts in a signal that does not say where they are. `found` is its delimiter."""

"""Scores of the signal and photo methods, on tools that they did not train on."""

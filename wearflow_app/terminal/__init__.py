"""Results as tables for people and as lines for programs."""

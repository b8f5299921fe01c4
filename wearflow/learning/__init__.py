"""Models learned in normal use: what is gathered, when a model is adopted, and what is said of it."""

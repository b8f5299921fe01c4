"""The functions that `import wearflow` offers. See docs/python.md."""

"""Long-running processes: the flows' supervisor and workers, and the demo."""

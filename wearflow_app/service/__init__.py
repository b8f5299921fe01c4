"""Long-running processes: the supervisor, its workers, `wearflow up` and the demo."""

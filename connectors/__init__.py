"""The outside world: the topics, instruments, controls, datasets and the simulator."""

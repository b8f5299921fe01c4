"""The outside world: Kafka, datasets and the simulator."""

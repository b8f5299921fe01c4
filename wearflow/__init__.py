"""The library: records, datasets, model files and methods. It needs neither Bytewax nor Kafka."""

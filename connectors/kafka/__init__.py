"""Apache Kafka. The source and sink are our own, because those of Bytewax can lose messages."""

"""The embedded log: the topics in one SQLite file, for one computer with no broker."""

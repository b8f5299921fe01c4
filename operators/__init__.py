"""Bytewax operators over the library's steps."""

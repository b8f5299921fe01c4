"""Folders of measured tools."""

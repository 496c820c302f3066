"""Readers, one per format. `loader.formats.reading` picks one by content."""

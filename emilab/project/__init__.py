"""The project folder: its store, edit log, signal files and cache."""

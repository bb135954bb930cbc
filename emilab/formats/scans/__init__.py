"""Scans that receivers and analysers saved as text."""

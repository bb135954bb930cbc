"""Oscilloscopes' binary files."""

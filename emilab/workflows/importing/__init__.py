"""Bringing files and label tables into a project."""

"""Seeded, simulated signals of every class."""

"""Signals saved as text or in a workbook."""

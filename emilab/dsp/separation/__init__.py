"""Grouping pulses by their cause: by shape, by timing, and by the ratios between channels."""

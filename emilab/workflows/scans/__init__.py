"""Scans: which belong to a point, how they compare, and what stands out in them."""

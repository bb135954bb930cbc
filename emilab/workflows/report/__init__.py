"""The report for a plant's owner."""

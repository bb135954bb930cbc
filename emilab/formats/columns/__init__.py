"""From columns of numbers to recordings."""

"""Files of arrays and columns."""

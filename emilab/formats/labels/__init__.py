"""Label tables and tracks."""

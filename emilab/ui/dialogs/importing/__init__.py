"""The window's side of importing."""

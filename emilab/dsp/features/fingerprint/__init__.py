"""The default method's features."""

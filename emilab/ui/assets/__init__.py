"""The Assets page."""

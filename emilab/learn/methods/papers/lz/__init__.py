"""The line paper's Lempel-Ziv methods."""

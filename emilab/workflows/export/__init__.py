"""Writing labels and datasets."""

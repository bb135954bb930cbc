"""The words of the product: recordings, classes, labels and snapshots."""

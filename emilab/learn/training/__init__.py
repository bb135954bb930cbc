"""From the labels of a project to its scores, model and predictions."""

"""Training, evaluating and using models on a project."""

"""Features for the classifiers."""

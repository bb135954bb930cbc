"""The Python names for researchers: a project as tables, classifiers on its folds, and figures for a paper."""

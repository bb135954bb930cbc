"""Methods, splits, scores and the review order."""

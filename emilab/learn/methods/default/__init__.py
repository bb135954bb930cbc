"""The default methods, and the estimator that they share."""

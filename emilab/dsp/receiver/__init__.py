"""A measuring receiver in software, with the responses of CISPR 16-1-1."""

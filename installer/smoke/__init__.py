"""Starts a built or installed emilab as a user would, and checks that all of it is there."""

"""Going through recordings and labelling them: the window's state."""

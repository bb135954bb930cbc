"""Plots that both pages draw with."""

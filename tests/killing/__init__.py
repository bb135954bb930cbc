"""Stops emilab at random moments, and checks what is left. Run as `python -m tests.killing KILLS [SEED]`."""

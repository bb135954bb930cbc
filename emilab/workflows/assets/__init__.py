"""Which asset got worse, and what the experts make of it."""

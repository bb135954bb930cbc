"""Finding, measuring and judging pulses."""

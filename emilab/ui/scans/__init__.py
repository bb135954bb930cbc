"""The Spectrum view, which both pages show."""

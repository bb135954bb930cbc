"""What is measured of one recording."""

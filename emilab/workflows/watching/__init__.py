"""Adding and judging the captures that arrive in a folder."""

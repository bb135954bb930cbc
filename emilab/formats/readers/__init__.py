"""One module for each kind of signal file, and the rules that they share. `formats.reading` is the door."""

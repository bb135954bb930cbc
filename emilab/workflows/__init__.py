"""What a user does, free of Qt and of the terminal."""

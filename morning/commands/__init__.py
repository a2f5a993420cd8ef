"""What the everyday commands do between runs."""

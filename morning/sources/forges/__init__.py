"""Pull requests, reviews and issues, from each code host."""

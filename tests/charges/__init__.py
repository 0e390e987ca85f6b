"""Contract terms, statements and closed months."""

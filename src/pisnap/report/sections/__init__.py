"""One projection per section of the report."""

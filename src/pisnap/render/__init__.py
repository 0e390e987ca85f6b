"""Reports in, bytes out. A renderer sees only the report."""

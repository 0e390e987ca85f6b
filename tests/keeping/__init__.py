"""The cache, the workers and the archive."""

"""How facts are got and kept: which files to read, the cache and the workers."""

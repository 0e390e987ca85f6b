"""What the command line and the Python API both take from the environment and pisnap.toml."""

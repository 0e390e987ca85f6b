"""Session files of the Pi coding agent, format versions 1 to 3."""

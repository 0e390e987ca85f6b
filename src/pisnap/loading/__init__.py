"""Turning folders of logs into a history: which files to read, and in what order."""

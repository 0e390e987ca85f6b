"""Checking saved reports: reading them back, comparing them, and gates for CI."""

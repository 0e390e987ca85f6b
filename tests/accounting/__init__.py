"""Whose each request and minute is, and what it cost."""

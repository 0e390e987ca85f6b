"""Closing a month, and auditing what a client was sent."""

"""Saved reports: opening, verifying, comparing and gating them."""

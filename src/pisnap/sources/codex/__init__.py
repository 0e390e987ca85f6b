"""Codex's logs, which it calls rollouts."""

"""Finding and reading each agent's logs, and the side logs."""

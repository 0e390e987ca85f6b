"""Boards of cards, which sessions take and hand on."""

"""Prices of tokens: what a rate is, and the table that ships with pisnap."""

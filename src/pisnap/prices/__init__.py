"""Prices of tokens: what a rate is, and the tables of list prices."""

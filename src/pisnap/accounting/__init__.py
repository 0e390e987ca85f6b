"""The rules that turn records into totals. Pure: no file, clock or environment."""

"""The rules that turn facts into totals. Pure: no file, clock or environment, and no agent."""

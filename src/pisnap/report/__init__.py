"""The report: its frozen shape in `dto`, and the pure projections that fill it."""

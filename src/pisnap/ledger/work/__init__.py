"""Work time: measured by kankaku where there is a record, and inferred from sessions elsewhere."""

"""The shape of a report. It is the JSON, field for field, and all that a renderer sees."""

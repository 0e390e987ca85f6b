"""Readers, one per producer of logs. They return records and problems, and never write."""

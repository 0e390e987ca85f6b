"""Readers, one for each producer of logs. They return facts and problems, and never write."""

"""kankaku, a timer that writes a work log in each project.

A record is one line of a work log, and a family is the records of one task.
"""

"""Facts that outlive their logs. docs/archive.md is the manual.

An archive has a *key* for each thing that it keeps, such as one log, and a file for each *state*
in which a run saw that thing. `format` states what a file holds, and `keeping` is the way in.
"""

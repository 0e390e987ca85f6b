"""From a query of the ledger to a report, and what else is made of one: diffs, gates and advice.

A basis is a selection with its time, its problems and its names: all that the sections start from.
`ClientWork` is one client's part of a basis. Advice is for the issuer, and in no report.
"""

"""Plain values that are the same for every agent. Beyond the glossary, their words are:

history        all that was read, before any accounting rule
producer       what the ledger knows of a source: its name, and what may be assumed of its logs
action         what steps, requests and tool calls have in common, such as kind, model and status
turn           an unbroken period of a log's activity
tally          tokens and money, in integers that only need adding
launcher       the log that a subagent's log works for
base           the log from which another goes on without copying it
checkpoint     a base's state at some line
running total  an agent's own sum for a session, which is only a cross-check
unlogged       spend that a running total shows and no request does; it is in no total
partial        of a request: its final counts were never logged
service        what changes a request's price, such as `fast`
"""

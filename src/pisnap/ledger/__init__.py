"""The ledger: who owns each step, whose work it is, what it cost and how long it took.

It is pure, and knows no agent's files and no extension. Beyond the glossary, its words are:

holding         consecutive steps of a log that are all its own or all copies
origin          the session that wrote what a fork inherited
rollup          a launcher's summary of a subagent's requests
subagent run    one subagent's work for its launcher
session branch  a path through a session's tree of steps
git branch      the branch of the repository on which a step was made
user's home     the logs that are surely one person's, as distinct from an agent's home
timer           an extension that labels and measures work; `tasks.Timer` is all that is known of it
part            a task's share of one day and one git branch
excerpt         one session's share of a selection
rate            the price of each kind of token, and the requests that it is for
estimate        a cost worked out from a rate, which comes from `[[prices]]` or the price table
effective cost  the logged cost, or the estimate where there is none or it is overridden
"""

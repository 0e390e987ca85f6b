"""The plain values that sources produce and the ledger consumes, the same for every agent."""

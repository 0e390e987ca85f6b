"""Facts that outlive their logs. docs/archive.md describes the format."""

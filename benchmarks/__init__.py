"""Speed and memory, measured beside other tools. See docs/performance.md."""

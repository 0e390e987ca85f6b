"""From time and usage to the lines of a statement."""

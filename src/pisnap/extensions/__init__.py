"""Extensions of Pi that keep records of their own. Each has a reader, rules and a section."""

"""OpenCode: the database of versions 1 and 2, and the JSON files of releases before 1.2."""

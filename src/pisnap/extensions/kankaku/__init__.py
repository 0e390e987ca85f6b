"""kankaku, a timer that writes a work log in each project."""

"""What a report holds, as a page, a table or in the terminal."""

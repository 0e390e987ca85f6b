"""Programs and extensions that write Pi's format with conventions of their own."""

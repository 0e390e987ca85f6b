"""The browser view: the snapshot's pages, served to this machine only."""

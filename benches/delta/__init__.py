"""Planning a Delta table of many files, and appending to one with a long log."""

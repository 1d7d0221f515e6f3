"""The readers, one for each format. `tables` chooses among those that give a table."""

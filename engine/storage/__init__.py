"""Finished rounds on disk, and the tables that are read from them."""

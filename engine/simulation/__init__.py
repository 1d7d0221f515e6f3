"""Driving the core with gold labels, and scoring each round. No Ray and no files here."""

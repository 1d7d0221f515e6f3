"""The loop that selects, asks the oracle, fits and evaluates. No Ray and no files here."""

"""Labelling a team's own texts: sheets out, answers in, and a model for the rest."""

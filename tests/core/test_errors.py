"""Hints for unknown names."""

from labelcurve.engine.errors import unknown


def test_a_name_that_only_shares_some_letters_gets_the_choices():
    error = unknown("label", "Other", ["price", "battery"])
    assert str(error) == "Unknown label 'Other'. Choose from: price, battery."

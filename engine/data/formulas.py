"""Keeping a spreadsheet from computing a CSV cell."""

import re

# With apostrophes too, so that guarding can always be undone.
FORMULA = r"'*(\s*[=+\-@]|[\t\r])"


def guarded(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) else text


def unguarded(text: str) -> str:
    return text[1:] if re.match(f"'{FORMULA}", text) else text

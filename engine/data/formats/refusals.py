"""Files that could pass for a table of texts and classes, but hold something else."""

import re

from labelcurve.engine.data.formats.lines import top_lines
from labelcurve.engine.data.frame import SAMPLE_ROWS, Frame
from labelcurve.engine.errors import InputError

NEEDED = "labelcurve needs a table with a text in each row, and labels for whole texts."
# Each with a pattern that its first lines match.
OTHER_FORMATS = {
    "a bibliography in RIS": r"^TY  - \w+\s*\n\w\w  -",
    "a bibliography in BibTeX": r"^@\w+\s*\{[^,\s]*,\s*\w+\s*=",
    "a bibliography in PubMed's format": r"^PMID- \d+\s*\n[A-Z ]{4}- ",
    "a bibliography in EndNote's format": r"^%0 .+\n%\w ",
    "a bibliography from Web of Science": r"^FN .+\nVR \d",
    "word annotations in CoNLL-U": r"^1(\t[^\t\n]+){9}\n2(\t[^\t\n]+){9}$",
    "word annotations in CoNLL": r"^-DOCSTART-|(^\S+([ \t]\S+){0,3}[ \t](O|[BIESLU]-\S+)\n){5}",
    "span annotations in brat's format": r"^T\d+\t\S+ \d+ \d+\t",
}
SPAN = re.compile(r"""["']start(_offset)?["']: *\d|[\[(]\d+, *\d+, *["']""")


def refuse_other_formats(origin: str, text: str) -> None:
    top = "".join(f"{line}\n" for line in top_lines(text))
    for name, pattern in OTHER_FORMATS.items():
        if re.search(pattern, top, re.MULTILINE):
            raise InputError(
                f"{origin}: it holds {name}. {NEEDED} Export it as CSV or, if it is a table, say "
                "so with --format table (`format` in a sweep)."
            )


def holds_spans(frame: Frame, column: str) -> bool:
    """Offsets into the text, or a tag for each of its tokens."""
    if "tokens" in frame.columns and column.endswith(("tags", "labels")):
        pairs = zip(
            frame.cells("tokens", SAMPLE_ROWS), frame.cells(column, SAMPLE_ROWS), strict=True
        )
        if all(isinstance(tags, tuple) and len(tags) == len(tokens) for tokens, tags in pairs):
            return True
    return any(SPAN.search("".join(cell)) for cell in frame.cells(column, SAMPLE_ROWS))


def span_refusal(frame: Frame, column: str) -> InputError:
    return InputError(
        f"{frame.origin}: {column!r} holds span annotations, which mark words inside a text. "
        f"{NEEDED} Name such a column with --labels, or use the texts alone with --text."
    )

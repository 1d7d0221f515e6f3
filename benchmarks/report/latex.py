"""Results as LaTeX to `\\input` in a paper. Users' names stay plain text."""

import math
import re
from collections.abc import Sequence

from labelcurve.benchmarks.report.sheets import Sheet, exported_sheets, final_scores
from labelcurve.benchmarks.statistics import Summary

PACKAGES = r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx}"
# pdfLaTeX stops at a letter that it does not know, so there such a letter becomes its code.
LETTER_MACRO = (
    r"\protected\def\labelcurveletter#1#2{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi\fi}"
)
AT_MOST_PAGE_WIDE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
AT_MOST_PAGE_HIGH = (
    r"\resizebox*{!}{\ifdim\totalheight>.85\textheight.85\textheight\else\totalheight\fi}"
)
MAX_LETTERS, COLUMN_GAP = 120, 3  # in a row, beyond which shrinking it to fit makes it unreadable
SPECIAL = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"\ensuremath{\pm}",
    "–": r"\textendash{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
MINUS = re.compile(r"(?<![^ (])-(?=\d)")
OPENING_QUOTE = re.compile(r"(?<= )'")
LIGATURE = re.compile(r"([-',])(?=\1)")


def to_latex(summary: Summary, title: str) -> str:
    """The verdict and its tables."""
    blocks = [rf"\section*{{{_escaped(title)}}}"]
    gap = "\n\n" if len(summary.judged) > 1 else "\n"  # a paragraph for each data set
    blocks += [gap.join(map(_escaped, lines)) for lines in (summary.verdict, summary.notes)]
    return _fragment([*blocks, *map(_table, exported_sheets(summary))])


def final_scores_to_latex(summary: Summary) -> str:
    return _fragment([_table(final_scores(summary))] if summary.judged else [])


def _fragment(blocks: Sequence[str]) -> str:
    macros = [LETTER_MACRO] if any(r"\labelcurveletter" in block for block in blocks) else []
    return "\n\n".join(filter(None, ["\n".join([PACKAGES, *macros]), *blocks])) + "\n"


def _table(sheet: Sheet) -> str:
    """A table with many columns is folded into blocks, which each repeat the first column."""
    _, *lengths = (max(map(len, cells)) for cells in zip(*sheet.as_text(str), strict=True))
    columns, blocks = len(lengths), math.ceil(sum(n + COLUMN_GAP for n in lengths) / MAX_LETTERS)
    width, body = math.ceil(columns / blocks), []
    for start in range(1, columns + 1, width):
        cells = ([row[0], *row[start : start + width]] for row in sheet.as_text(_escaped))
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        body += [r"\toprule", header, r"\midrule", *rows]
    label = rf"\label{{tab:{sheet.label}}}" if sheet.label else ""
    lines = [
        r"\begin{table}[htbp]\centering",
        rf"\caption{{{_escaped(sheet.title)}. {_escaped(sheet.caption)}}}{label}\smallskip",
        rf"{AT_MOST_PAGE_HIGH}{{{AT_MOST_PAGE_WIDE}{{\begin{{tabular}}{{l{'r' * width}}}",
        *body,
        r"\bottomrule\end{tabular}}}\end{table}",
    ]
    return "\n".join(lines)


def _escaped(text: str) -> str:
    text = "".join(map(_character, " ".join(text.split())))
    text = LIGATURE.sub(r"\1{}", MINUS.sub(r"\\ensuremath{-}", text))
    return OPENING_QUOTE.sub("`", text)


def _character(character: str) -> str:
    code = f"{ord(character):04X}"
    if not character.isprintable():
        return f"{{[}}U+{code}]"
    if character in SPECIAL or ord(character) < 256:
        return SPECIAL.get(character, character)
    return rf"\labelcurveletter{{{character}}}{{{code}}}"

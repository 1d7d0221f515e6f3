"""Cutting raw reviews into sentences or clauses."""

import re
from collections.abc import Iterator
from typing import Literal

Split = Literal["none", "sentences", "clauses"]

MIN_CLAUSE_WORDS = 3
TREEBANK_BRACKET = re.compile(r"-([lr])[rsc]b-", re.IGNORECASE)
DETACHED = re.compile(r" +(?=n't\b|'(?:s|m|d|re|ve|ll)\b|[,.!?;:)]+(?: |$))|(?<=\() +|<unk> ?")
MARKUP = re.compile(r"<br\s*/?>|</?p>", re.IGNORECASE)
SENTENCE_END = re.compile(
    r"\s*\n\s*|(?<=[。！？])"
    r"|(?<=[.!?…])(?<!\b[A-Za-z]\.[A-Za-z]\.)(?<!\b(?:Mr|Dr|Ms|St|vs)\.)(?<!\bMrs\.)\s+"
    r"|(?<=[a-z][a-z][.!?])(?=[A-Z][a-z ])"  # typed without the space
)
CLAUSE_END = re.compile(
    r"(?<=[,;:)])\s+|\s+(?=\(|(?:but|because|although|though|which|while|when|if|so|since|until"
    r"|unless|and (?:i|it|the|they))\b)",
    re.IGNORECASE,
)


def cut(text: str, split: Split, max_words: int | None = None) -> list[str]:
    """The pieces that hold a word, with Treebank tokens turned back into ordinary spelling."""
    text = TREEBANK_BRACKET.sub(lambda found: "(" if found[1] in "lL" else ")", text)
    pieces = [DETACHED.sub("", MARKUP.sub("\n", text))]
    if split != "none":
        pieces = SENTENCE_END.split(pieces[0])
    if split == "clauses":
        pieces = [clause for sentence in pieces for clause in _clauses(sentence)]
    if max_words:
        pieces = [part for piece in pieces for part in _even_parts(piece, max_words)]
    return [piece.strip() for piece in pieces if any(map(str.isalnum, piece))]


def _clauses(sentence: str) -> list[str]:
    clauses: list[str] = []
    for piece in CLAUSE_END.split(sentence):
        if clauses and min(piece.count(" "), clauses[-1].count(" ")) + 1 < MIN_CLAUSE_WORDS:
            clauses[-1] += f" {piece}"
        else:
            clauses.append(piece)
    return clauses


def _even_parts(piece: str, max_words: int) -> Iterator[str]:
    words = piece.split()
    parts = -(-len(words) // max_words)
    for part in range(parts):
        yield " ".join(words[part * len(words) // parts : (part + 1) * len(words) // parts])

"""Opening a user's file, and turning its bytes into text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from encodings.aliases import aliases
from pathlib import Path

from labelcurve.engine.data.limits import MAX_FILE_BYTES, check_limit
from labelcurve.engine.errors import InputError, unknown

ASK_FOR_ENCODING = "Save it as UTF-8, or name its encoding (--encoding, or `encoding` in a sweep)."
SAMPLE_BYTES = 200_000


class UnclearEncoding(InputError):
    def __init__(self, message: str, likely: str | None = None) -> None:
        super().__init__(message)
        self.likely = likely


@contextmanager
def parsing(origin: object, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Report a parser's `errors` as bad input."""
    expected: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except expected as error:
        raise InputError(f"{origin}: cannot be read as {kind}: {error}") from error


@contextmanager
def reading(
    path: Path, kind: str, *errors: type[Exception], max_bytes: int | None = MAX_FILE_BYTES
) -> Iterator[None]:
    """As `parsing`, after checking that `path` is a file of tolerable size."""
    with parsing(path, kind, *errors):
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
        if max_bytes:
            check_limit(path, path.stat().st_size, max_bytes, "bytes")
        yield


def read_text(path: Path, encoding: str | None = None) -> str:
    with reading(Path(path), "text"):
        return decode(path, Path(path).read_bytes(), encoding)[0]


def decode(origin: object, data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with "\\n" for every line end, and the encoding that was used."""
    encoding = encoding or _detect(origin, data)
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise unknown("encoding", encoding, aliases.values()) from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{origin}, line {line}: not {encoding}. {ASK_FOR_ENCODING}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{origin}, line {line}: binary data, not text. {ASK_FOR_ENCODING}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), encoding


def _detect(origin: object, data: bytes) -> str:
    unicode = json.detect_encoding(data).removesuffix("-sig")  # by byte-order mark, or else UTF-8
    with suppress(UnicodeError):
        data.decode(unicode)
        return unicode
    text = data.decode(unicode, "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if unicode != "utf-8" or text.count("\ufffd") < beyond_ascii / 2:
        return unicode  # with a few damaged bytes, whose line `decode` names
    from chardet import EncodingEra, detect_all  # slow to import, and most files are UTF-8

    # Only lines with other bytes than ASCII say anything, and the rest would dilute them.
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:SAMPLE_BYTES]
    in_use = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_MAC
    found = detect_all(sample, encoding_era=in_use, prefer_superset=True, ignore_threshold=True)
    top = found[0]["confidence"]
    best = [guess["encoding"] or unicode for guess in found if guess["confidence"] >= top]
    if len({sample.decode(name, "replace") for name in best}) == 1:
        return best[0].lower()
    first = next(index for index, byte in enumerate(sample) if byte > 127)
    excerpt = sample[max(first - 15, 0) : first + 20]
    shown = (f"with --encoding {n.lower()} it says {excerpt.decode(n, 'replace')!r}" for n in best)
    raise UnclearEncoding(
        f"{origin}: its encoding is unclear: {'; '.join(shown)}. {ASK_FOR_ENCODING}", best[0]
    )

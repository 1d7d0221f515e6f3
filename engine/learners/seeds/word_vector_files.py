"""Reading word2vec's two file formats, which may be compressed."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelcurve.engine.data.decoding import reading

Vector = NDArray[np.float32]


def read_word2vec(file: Path, limit: int) -> tuple[list[str], NDArray[np.float32]]:
    """The first `limit` words and their vectors."""
    entry = _binary_entry if ".bin" in file.suffixes else _text_entry
    with (
        reading(file, "word2vec vectors", ValueError, MemoryError, max_bytes=None),
        io.BufferedReader(pa.input_stream(file)) as stream,
    ):
        header = stream.readline(100).split()
        if len(header) != 2 or not all(part.isdigit() and int(part) for part in header):
            raise ValueError("its first line should give the numbers of words and dimensions")
        count, dimensions = map(int, header)
        words, vectors = [], []
        for number in range(1, min(count, limit) + 1):
            word, vector = entry(stream, dimensions)
            if len(vector) != dimensions or not np.isfinite(vector).all():
                raise ValueError(f"word {number} of {count} lacks {dimensions} finite numbers")
            words.append(word.decode())
            vectors.append(vector)
    return words, np.stack(vectors)


def _text_entry(stream: io.BufferedReader, _: int) -> tuple[bytes, Vector]:
    word, _space, numbers = stream.readline().partition(b" ")
    return word, np.array(numbers.split(), np.float32)


def _binary_entry(stream: io.BufferedReader, dimensions: int) -> tuple[bytes, Vector]:
    word = bytearray()
    while (byte := stream.read(1)) not in (b" ", b""):
        word += byte
    # The original tool ends each vector with a line break, and gensim does not.
    return bytes(word.lstrip(b"\n")), np.frombuffer(stream.read(4 * dimensions), "<f4")

"""Texts to token ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

IDS = pa.large_list(pa.int32())
# Until a call returns, the tokenizer holds some hundred bytes for each token.
TEXTS_AT_ONCE = 2_048


def tokenise(tokenizer: Any, texts: Sequence[str], limit: int) -> pa.Table:
    """Columns `ids`, with special tokens and cut to `limit`, and `truncated`."""
    method = _by_distinct_word if _reads_word_by_word(tokenizer) else _by_text
    ids, truncated = method(tokenizer, texts, limit)
    return pa.table({"ids": ids, "truncated": pa.array(truncated, pa.bool_())})


def _by_text(tokenizer: Any, texts: Sequence[str], limit: int) -> tuple[pa.Array, Sequence[bool]]:
    def encode(some: Sequence[str], length: int) -> list[list[int]]:
        only_ids = {"return_attention_mask": False, "return_token_type_ids": False}
        parts = (some[at : at + TEXTS_AT_ONCE] for at in range(0, len(some), TEXTS_AT_ONCE))
        read = (tokenizer(part, truncation=True, max_length=length, **only_ids) for part in parts)
        return [ids for part in read for ids in part["input_ids"]]

    # One token to spare tells a text that was cut from one that just fits.
    ids = encode(texts, limit + 1)
    truncated = [len(own) > limit for own in ids]
    if too_long := np.flatnonzero(truncated).tolist():
        for index, own in zip(too_long, encode([texts[i] for i in too_long], limit), strict=True):
            ids[index] = own
    filler = [tokenizer.eos_token_id or 0]  # some tokenizers give an empty text no token
    return pa.array([own or filler for own in ids], IDS), truncated


def _reads_word_by_word(tokenizer: Any) -> bool:
    """Whether a text's ids are those of its words in turn, between [CLS] and [SEP]."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    return (
        backend is not None
        and isinstance(backend.normalizer, BertNormalizer)
        and isinstance(backend.pre_tokenizer, BertPreTokenizer)
        and tokenizer.truncation_side == "right"
        and tokenizer("")["input_ids"] == [tokenizer.cls_token_id, tokenizer.sep_token_id]
        and all(
            token.special and " " not in token.content
            for token in tokenizer.added_tokens_decoder.values()
        )
    )


def _by_distinct_word(
    tokenizer: Any, texts: Sequence[str], limit: int
) -> tuple[pa.Array, NDArray[np.bool_]]:
    """Reviews repeat their words, so the tokenizer sees only a small part of the text."""
    words = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
    coded = words.flatten().dictionary_encode()
    backend = tokenizer.backend_tokenizer
    backend.no_truncation()
    backend.no_padding()
    read = backend.encode(
        coded.dictionary.to_pylist(), is_pretokenized=True, add_special_tokens=False
    )
    word_starts = np.searchsorted(read.word_ids, np.arange(len(coded.dictionary) + 1))
    pieces = pa.LargeListArray.from_arrays(word_starts, pa.array(read.ids, pa.int32()))
    pieces = pieces.take(coded.indices)
    bare = pa.LargeListArray.from_arrays(pieces.offsets.take(words.offsets), pieces.values)

    room = max(limit - 2, 0)
    kept = pc.list_slice(bare, 0, room)
    starts = kept.offsets.to_numpy()
    places = starts.repeat(2)[1:-1]  # where each text starts and ends
    marks = np.tile([tokenizer.cls_token_id, tokenizer.sep_token_id], len(texts))
    wrapped = np.insert(kept.values.to_numpy(), places, marks)
    ids = pa.LargeListArray.from_arrays(starts + 2 * np.arange(len(starts)), wrapped)
    return ids, pc.list_value_length(bare).to_numpy() > room

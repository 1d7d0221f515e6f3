"""A table in memory, where a data set's settings would name a file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import core_schema

PLACEHOLDER = "<table in memory"
FILE_NAME = re.compile(r".+\.(csv|tsv|txt|jsonl?|parquet|xlsx|xml|gz|zip)", re.IGNORECASE)


class HeldTable:
    """Settings are stored with the results, so as text or JSON this is only a placeholder."""

    def __init__(self, table: Any) -> None:
        self.table: Any = list(table) if isinstance(table, Iterator) else table  # read repeatedly
        names = self.table if isinstance(self.table, list | tuple) else ()
        if names and all(FILE_NAME.fullmatch(str(name)) for name in names):
            raise ValueError("should be one file, not a list of them")

    def __repr__(self) -> str:
        return f"{PLACEHOLDER} {id(self):x}>"  # distinct, since planning keys on the settings

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda given: given if isinstance(given, cls) else cls(given),
            serialization=core_schema.to_string_ser_schema(),
        )


def is_table(given: object) -> bool:
    """As opposed to a name, a path or settings. A `DatasetDict` counts as a table."""
    if isinstance(given, str | Mapping | BaseModel):
        return has_splits(given)
    return isinstance(given, Iterable | HeldTable) or hasattr(type(given), "columns")


def has_splits(given: object) -> bool:
    return isinstance(given, Mapping) and hasattr(given, "with_format")

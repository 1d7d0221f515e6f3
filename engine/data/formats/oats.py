"""The opinion quadruples of OATS."""

import ast

from labelcurve.engine.data.formats.files import File
from labelcurve.engine.data.formats.lines import filled_lines
from labelcurve.engine.data.formats.opinions import opinion_labels, opinion_records
from labelcurve.engine.data.limits import MAX_TEXT_CHARACTERS, check_limit
from labelcurve.engine.data.records import Records
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError


def read_oats(file: File, spec: DatasetSpec) -> Records:
    """`text####[[target, category, polarity, opinion], ...]` on each line."""
    records = opinion_records(file, spec)
    for number, line in filled_lines(file.text(spec.encoding)):
        where = f"{file.origin}, row {number}"
        check_limit(where, len(line), MAX_TEXT_CHARACTERS, "characters in a line")
        try:
            text, quads = line.rsplit("####", 1)
            opinions = [(str(c), str(p)) for _, c, p, _ in ast.literal_eval(quads.strip())]
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
            raise InputError(
                f"{where}: expected text####[[target, category, polarity, opinion], ...]."
            ) from error
        records.add(number, text, opinion_labels(opinions, spec, where))
    return records

"""A label, a space and the text on each line, as in CR and SST."""

from labelcurve.engine.data.formats.files import File
from labelcurve.engine.data.formats.lines import filled_lines
from labelcurve.engine.data.records import Records
from labelcurve.engine.data.spec import DatasetSpec


def read_label_first(file: File, spec: DatasetSpec) -> Records:
    records = Records(origin=file.origin)
    for number, line in filled_lines(file.text(spec.encoding)):
        label, *text = line.split(maxsplit=1)
        records.add(number, "".join(text), (label,))
    return records

"""OPOSUM's aspect files and its unlabelled reviews."""

from labelcurve.engine.data.formats.files import File
from labelcurve.engine.data.formats.lines import filled_lines
from labelcurve.engine.data.records import Records
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError


def read_oposum(file: File, spec: DatasetSpec) -> Records:
    """The aspects' names; then, for each review, its id and `segment<TAB>indices` lines."""
    if spec.task != "aspects":
        raise InputError(f"{file.origin}: OPOSUM's aspect files have no sentiment labels.")
    lines = filled_lines(file.text(spec.encoding))
    classes = [name.strip() for name in next(lines, (0, ""))[1].split("|")]
    if len(classes) < 2 or not all(classes):
        raise InputError(f"{file.origin}: the first line must name the aspects, separated by '|'.")
    by_index = {str(index): name for index, name in enumerate(classes)}
    records = Records(origin=file.origin, classes=classes, multilabel=False)
    review = None
    for number, line in lines:
        text, tab, indices = line.rstrip().rpartition("\t")
        if not tab and len(line.split()) == 1:
            review = line.strip()
        elif tab and by_index.keys() >= set(indices.split()):
            records.add(number, text, tuple(by_index[i] for i in indices.split()), review)
        else:
            raise InputError(
                f"{file.origin}, row {number}: expected a review's id, or a segment, a tab and "
                f"aspect numbers from 0 to {len(classes) - 1}."
            )
    return records


def read_oposum_text(file: File, spec: DatasetSpec) -> Records:
    """OPOSUM's unlabelled reviews: id and rating, a sentence a line, then a blank line."""
    records = Records(origin=file.origin)
    review, previous = None, -1
    for number, line in filled_lines(file.text(spec.encoding)):
        if number > previous + 1:
            review = line.split()[0]
        else:
            for segment in line.split("EDU_BREAK"):
                records.add(number, segment, None, review)
        previous = number
    return records

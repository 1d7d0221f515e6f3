"""The XML of SemEval and MAMS."""

from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import iterparse

from labelcurve.engine.data.decoding import parsing
from labelcurve.engine.data.formats.files import File
from labelcurve.engine.data.formats.opinions import opinion_labels, opinion_records
from labelcurve.engine.data.limits import MAX_NESTING, check_limit
from labelcurve.engine.data.records import Records
from labelcurve.engine.data.spec import DatasetSpec
from labelcurve.engine.errors import InputError


def read_semeval(file: File, spec: DatasetSpec) -> Records:
    """The XML of SemEval-2014, 2015 and 2016 and of MAMS, by aspect category."""
    records = opinion_records(file, spec)
    for number, (sentence, review) in enumerate(_sentences(file), 1):
        where = f"{file.origin}, sentence {number}"
        found = [*sentence.iter("aspectCategory"), *sentence.iter("Opinion")]
        opinions = [(tag.get("category", ""), tag.get("polarity", "")) for tag in found]
        labels = opinion_labels(opinions, spec, where)
        records.add(number, sentence.findtext("text", ""), labels, review)
    if not records:
        raise InputError(f"{file.origin}: no <sentence> element, as in SemEval's XML, was found.")
    return records


def _sentences(file: File) -> Iterator[tuple[Element, str | None]]:
    depth, review = 0, None
    with parsing(file.origin, "XML", ParseError, ValueError, LookupError):
        for event, element in iterparse(BytesIO(file.data), ("start", "end")):
            depth += 1 if event == "start" else -1
            check_limit(file.origin, depth, MAX_NESTING, "levels of nesting")
            if element.tag == "Review":
                review = element.get("rid") if event == "start" else None
            elif element.tag == "sentence" and event == "end":
                yield element, review
                element.clear()

"""The catalogue's entries by name."""

from labelcurve.benchmarks.catalogue.cebab import CEBAB
from labelcurve.benchmarks.catalogue.intents import INTENTS
from labelcurve.benchmarks.catalogue.reviews import OPOSUM, REVIEWS
from labelcurve.benchmarks.catalogue.teachers import TEACHERS

ENTRIES = {entry.name: entry for entry in (*REVIEWS, *CEBAB, *INTENTS, *TEACHERS)}
COLLECTIONS = {"oposum": OPOSUM}

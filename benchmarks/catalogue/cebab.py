"""CEBaB: restaurant reviews and edits of them, each judged by five crowd workers."""

from dataclasses import replace

from labelcurve.benchmarks.catalogue.entry import GITHUB, Entry, File, Source

SHA256 = "afe8ebcb5d18f33297512cd5c7e05f1590b82fb0683367042454c3eda7d5c6ae"
MEMBERS: dict[Source, str] = {"train": "train_inclusive", "validation": "dev", "test": "test"}
ASPECTS = {f"{name}_aspect_majority": name for name in ("food", "service", "ambiance", "noise")}
GRADES = ("very negative", "negative", "neutral", "positive", "very positive")
SHARED = {"subject": "restaurant", "text": "description", "missing": ("", "no majority")}

_STARS = Entry(
    name="cebab",
    description="Restaurant reviews; five grades of sentiment",
    credit="Abraham et al., CEBaB, 2022",
    licence="CC BY 4.0",
    folder="cebab",
    url=f"{GITHUB}/CEBaBing/CEBaB/40e68518fe66a3b5e53b52741c5b180c8a096295",
    files={
        part: File("CEBaB-v1.1.zip", SHA256, member=f"CEBaB-v1.1/{name}.json")
        for part, name in MEMBERS.items()
    },
    settings={
        **SHARED,
        "task": "sentiment",
        "labels": "review_majority",
        "rename": {str(stars): grade for stars, grade in enumerate(GRADES, 1)},
    },
)
CEBAB = (
    _STARS,
    replace(
        _STARS,
        name="cebab/crowd",
        description="cebab, where the crowd workers' own answers are replayed as the labels",
        settings={**_STARS.settings, "annotators": "review_workers"},
    ),
    replace(
        _STARS,
        name="cebab/opinions",
        description="The reviews of cebab that were judged on all 4 aspects, with their sentiment",
        settings={**SHARED, "task": "opinions", "labels": tuple(ASPECTS), "rename": ASPECTS},
    ),
)

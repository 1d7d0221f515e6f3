"""Banking77's test questions with the answers that GPT models gave."""

from dataclasses import replace

from labelcurve.benchmarks.catalogue.entry import GITHUB, ClassNames, Entry, File

RAW, PROCESSED = "raw/banking77", "processed/banking77"
TEST = "a11f6bc990121b19f55b8cba0d0f3dcf54fa8bb962b16ee3b97342b580bf74c3"
DEV = "4318d9f7890bb91c4fdd3ea4d713a40fa4f8c5fad96b2cc86c702738a62beed6"
TRAIN = "a204f6c17a581379b604e0a45f98f47d8f40b18176edb00f1833454d7546dcc3"

_GPT35 = Entry(
    name="banking77_gpt",
    description="Questions to a bank, with GPT-3.5's answers as the teacher; for `cross_validate`",
    credit="Stogiannidis et al., Cache me if you Can, 2023; texts by Casanueva et al., 2020",
    licence="MIT (answers), CC BY 4.0 (texts)",
    folder="banking77_gpt",
    url=f"{GITHUB}/stoyian/OCaTS/26d5acf9298ef0336041b4ab6fada39d23ab5b70/data",
    # Only test.csv has every teacher's answers, so it is the pool, and folds divide all of it.
    files={
        "train": File("test.csv", TEST, upstream=RAW),
        "test": File("dev.csv", DEV, upstream=PROCESSED),
    },
    class_names=ClassNames(File("train.csv", TRAIN, upstream=PROCESSED), "label", "label_name"),
    settings={"subject": "bank", "labels": "label", "weak_labels": "gpt35-label_rep"},
)
TEACHERS = (
    _GPT35,
    replace(
        _GPT35,
        name="banking77_gpt/strong",
        description="banking77_gpt with a better teacher, which is probably GPT-4",
        settings={**_GPT35.settings, "weak_labels": "gpt-label"},
    ),
)

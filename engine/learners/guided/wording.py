"""What class names say: the sentences that stand for each class, and which class is the rest."""

import re
from collections.abc import Sequence

from labelcurve.engine.data.words import words_in
from labelcurve.engine.task import Task

DEFAULT_SUBJECT = "product"
SEEDS_AS_NAME = 3
ASPECT_TEMPLATES = (
    "{name}",  # first, where it also stands for the bare name
    "the {name}",
    "the {name} is great",
    "the {name} is terrible",
    "problems with the {name}",
    "{name} of the {subject}",
    "the {subject} has good {name}",
    "the {subject} has poor {name}",
    "I like the {name}",
    "I don't like the {name}",
    "{subject} {name}",
    "the {name} is very good",
    "the {name} is not good",
    "excellent {name}",
    "bad {name}",
    "the {name} of this {subject} is amazing",
    "I was disappointed by the {name}",
)
# What people write when they speak of no aspect in particular.
SMALL_TALK = (
    "I love it|I bought this {subject}|I hate it|I recommend this {subject}|"
    "this is a great {subject}|this is a terrible {subject}|I have had it for a month|"
    "I returned it|it was a gift for my wife|I would buy it again|I am very happy with it|"
    "I am disappointed|highly recommended|do not buy this|I have tried many others|"
    "I read the reviews first|I got it last week|I use it every day|this is my second one|"
    "that is all I can say|I was looking for a new {subject}|the best {subject} I have ever had|"
    "my old {subject}|we decided to try it|I did not know what to expect|overall it is okay|"
    "my husband and I|as I said before|thank you|I will be back"
)
# The word "positive" is far from positive sentences, so polarities get examples, not templates.
POLARITIES = {
    "positive": "I love it|it is excellent|this is a great {subject}|very good and well worth it|"
    "highly recommended|everything was wonderful|I am very happy with it|nice, friendly and easy|"
    "the best {subject} ever|it is perfect",
    "negative": "I hate it|it is awful|this is a terrible {subject}|very bad and not worth it|"
    "not recommended|everything was wrong|I am very disappointed with it|poor, rude and slow|"
    "the worst {subject} ever|it is not good at all",
    "neutral": "I got it last week|it is average|this is a {subject}|we went there on Monday|"
    "I asked about it|it was okay, nothing special|I ordered one for my friend",
    "conflict": "it is good but it has problems|I like some of it, but not the rest|"
    "a nice {subject}, although it could be better",
}
POLARITY_SPELLINGS = {
    **dict.fromkeys(("pos", "positif", "positiv", "positivo", "positief"), "positive"),
    **dict.fromkeys(("neg", "négatif", "negatif", "negativ", "negativo", "negatief"), "negative"),
    **dict.fromkeys(("neu", "neutre", "neutro", "neutraal"), "neutral"),
    **dict.fromkeys(("mixed", "mitigé", "gemischt"), "conflict"),
}
# Words that name the class of all other rows, the surest first.
CATCH_ALL = (
    "none|no aspect|no category|n a|general|other|others|miscellaneous|misc|"
    "anecdotes miscellaneous|off topic|irrelevant|uncategorized|uncategorised|"
    "aucun|général|autre|autres|divers|keine|allgemein|andere|sonstiges|sonstige|"
    "ninguno|otro|otros|nessuno|generale|altro|nenhum|geral|outro|outros|geen|algemeen|overig"
)


def plain(name: str) -> str:
    """`FOOD#STYLE_OPTIONS` and `foodStyleOptions` both become `food style options`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(words_in(spaced)) or name


def subject_of(task: Task) -> str:
    return task.subject or DEFAULT_SUBJECT


def short_name(name: str, subject: str | None) -> str:
    """Without the subject in front, which all classes are about: `food quality` is `quality`."""
    return plain(name).removeprefix(f"{plain(subject or DEFAULT_SUBJECT)} ")


def catch_alls(classes: Sequence[str], subject: str | None) -> list[str]:
    """The classes called None, Other, "SUBJECT general" or the like, the surest first."""
    by_name = {short_name(name, subject): name for name in classes}
    return [by_name[word] for word in CATCH_ALL.split("|") if word in by_name]


def polarities(task: Task) -> dict[str, str]:
    """Class → polarity if the classes include both a positive and a negative one, else nothing."""
    spelled = {name: POLARITY_SPELLINGS.get(plain(name), plain(name)) for name in task.classes}
    found = {name: polarity for name, polarity in spelled.items() if polarity in POLARITIES}
    return found if {"positive", "negative"} <= {*found.values()} else {}


def class_sentences(task: Task) -> list[list[str]]:
    """For each class, sentences whose mean vector is its prototype."""
    polarity, subject = polarities(task), subject_of(task)

    def sentences(name: str) -> list[str]:
        templates = POLARITIES[polarity[name]].split("|") if name in polarity else ASPECT_TEMPLATES
        names = _spoken_names(task, name)
        return [text.format(name=own, subject=subject) for own in names for text in templates]

    return [sentences(name) for name in task.classes]


def _spoken_names(task: Task, name: str) -> list[str]:
    """A class that is only numbered goes by its description, or else by its best seeds."""
    if not any(map(str.isalpha, name)):
        if name in task.descriptions:
            return [task.descriptions[name]]
        if seeds := task.seed_words.get(name):
            return sorted(seeds, key=lambda seed: -seeds[seed])[:SEEDS_AS_NAME]
    return [short_name(name, task.subject)]


def says_anything(task: Task) -> bool:
    """Not if the classes are only numbered."""
    is_named = any(map(str.isalpha, "".join(task.classes)))
    return bool(is_named or task.descriptions or task.seed_words or task.general)


def small_talk(task: Task) -> list[str]:
    return [template.format(subject=subject_of(task)) for template in SMALL_TALK.split("|")]


def prior_phrases(task: Task) -> list[str]:
    """All that the prior needs embedded."""
    return [
        subject_of(task),
        *small_talk(task),
        *(sentence for own in class_sentences(task) for sentence in own),
        *task.descriptions.values(),
        *(seed for own in task.seed_words.values() for seed in own),
    ]

"""The project as the page keeps it open: locked only for each save, and level with the log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from threading import Event, Lock, RLock

import numpy as np
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from labelcurve.engine.data.labels import label_key
from labelcurve.engine.data.opinions import SENTIMENTS
from labelcurve.engine.errors import InputError
from labelcurve.labelling.corpus import Corpus
from labelcurve.labelling.facts import Answer, AnswerSource, Batch, Withdrawal
from labelcurve.labelling.handing_out import next_number
from labelcurve.labelling.log import now, share_like_folder
from labelcurve.labelling.page.dealing import EARLIER_RUN, Dealer, Question, Tab
from labelcurve.labelling.page.messages import AspectChange, Reply
from labelcurve.labelling.project import HELD_FILE, LOCK_FILE, LOG_FILE, Project, writing

PATIENCE_SECONDS = 3  # then the browser is told, and tries again
HELD = TypeAdapter(dict[str, Question])


class Busy(Exception):
    """Another command has the project."""


class Desk:
    def __init__(self, project: Project, corpus: Corpus, dealer: Dealer, overlap: float) -> None:
        self.corpus, self.dealer, self.folder = corpus, dealer, project.folder
        self.version = 0  # grows with every change to the project
        self.changed = Event()
        self._project, self._overlap, self._unsure = project, overlap, False
        self._reading, self._turn = RLock(), Lock()
        self._batch = f"page{1 + sum(bool(own.on_page) for own in project.batches.values())}"
        self._sources: dict[str, AnswerSource] = {}
        self._held: dict[str, Question] = {}
        self._order = corpus.keys.argsort(kind="stable")
        self._sorted = corpus.keys[self._order]
        corpus.around(0)  # it sorts the corpus on first use
        with suppress(OSError, ValueError):  # browsers may still show the rows of the last run
            earlier = HELD.validate_json((self.folder / HELD_FILE).read_bytes()).values()
            earlier_rows = [replace(own, guess=None) for own in earlier if self.place(own.key) >= 0]
            dealer.hold(EARLIER_RUN, earlier_rows)
        self._index()

    def place(self, key: str) -> int:
        """In the corpus, or -1."""
        at = int(self._sorted.searchsorted(number := np.uint64(int(key, 16))))
        return int(self._order[at]) if at < len(self._sorted) and self._sorted[at] == number else -1

    def text(self, key: str) -> str:
        if (place := self.place(key)) >= 0:
            return self.corpus.texts[place]
        if not (answers := self._live.get(key)):
            raise InputError("That text is no longer in the export.")
        return answers[0].text

    def is_taken(self, key: str) -> bool:
        """Whether it is answered, or out in a sheet."""
        return key in self._waiting or key in self._live

    def taken(self) -> set[str]:
        with self._reading:
            return self._waiting | self._live.keys()

    @property
    def answered(self) -> int:
        return len(self._live)

    def snapshot(self) -> tuple[Project, int]:
        """With its version."""
        with self._reading:
            return self._project.snapshot(), self.version

    @contextmanager
    def locked(self) -> Iterator[Project]:
        """What is changed in it, and which rows are held, is on disk when this ends."""
        with ExitStack() as stack:
            if not self._turn.acquire(timeout=PATIENCE_SECONDS):
                raise Busy
            stack.callback(self._turn.release)
            try:
                stack.enter_context(FileLock(self.folder / LOCK_FILE, timeout=PATIENCE_SECONDS))
            except Timeout:
                raise Busy from None
            stack.enter_context(self._reading)
            # After a failure, memory may hold what the disk does not.
            unsure, self._unsure = self._unsure, True
            if unsure:
                self._project, self._sources = Project.load(self.folder), {}
            if unsure or self._project.catch_up():
                self._index()
            yield self._project
            self._project.save()
            self._unsure = False
            self._write_held()

    def save(self, tab: Tab, replies: Sequence[Reply]) -> dict[str, str]:
        """By id: why a reply was refused. All others are on disk."""
        refused = {}
        with self.locked():
            for reply in replies:
                try:
                    if reply.undoes:
                        self._undo(tab, reply.undoes)
                    elif (tab[0], reply.id) not in self._requests:
                        self._record(tab[0], reply)
                except InputError as error:
                    refused[reply.id] = str(error)
            self._touch()
        return refused

    def change_aspects(self, changes: Sequence[AspectChange]) -> None:
        with self.locked() as project:
            aspects = project.aspects.model_copy(deep=True)
            for change in changes:
                namesakes = (
                    a for a in aspects.current if label_key(a.name) == label_key(change.name)
                )
                if any(aspect.id != change.id for aspect in namesakes):
                    raise InputError(f"There already is an aspect called {change.name!r}.")
                if change.id is None:
                    aspects.add([change.name])
                    if label_key(aspects.find(change.name).name) != label_key(change.name):
                        now_called = aspects.find(change.name).name
                        raise InputError(f"{change.name!r} is an earlier name of {now_called!r}.")
                elif change.id not in aspects.current_ids:
                    raise InputError("That aspect has been merged or dropped.")
                elif (old := aspects.whole(change.id).name) != change.name:
                    aspects.last_renames = []
                    aspects.rename({old: change.name})
                aspect = aspects.find(change.name)
                aspect.seeds |= dict.fromkeys(change.words, 1.0)
                if change.description is not None:
                    aspect.description = change.description.strip() or None
            project.aspects = self.aspects = aspects
            self._touch()

    def history(self, who: str) -> list[Answer]:
        """The person's last word on each text, the newest first."""
        with self._reading:
            own = (self._own(who, key) for key in self._live)
            return sorted(filter(None, own), key=lambda answer: -answer.id)

    def has_changed(self, key: str, since: int) -> bool:
        """Whether it has an answer whose id is at least that."""
        return any(answer.id >= since for answer in self._live.get(key, ()))

    def _record(self, who: str, reply: Reply) -> None:
        project, key, text = self._project, reply.key, self.text(reply.key)
        labels = None if reply.labels is None else tuple(sorted(set(reply.labels)))
        if not {*(labels or ())} <= {*reply.asked} <= {own.id for own in project.aspects.all}:
            raise InputError("That aspect is not one of this project's.")
        if project.settings.multilabel is False and len(labels or ()) > 1:
            raise InputError("In this project, a text has one aspect.")
        if not reply.opinions.keys() <= {*(labels or ())} or {*reply.opinions.values()} - {
            *SENTIMENTS
        }:
            raise InputError(f"Only a chosen aspect has a sentiment: {', '.join(SENTIMENTS)}.")
        own = None if reply.found_by == "review" else self._own(who, key)
        question = self._question(reply, own)
        if own:
            self._withdraw(own)
        answer = Answer(
            id=len(project.history),
            source=self._source(who),
            time=now(),
            key=key,
            text=text,
            labels=labels,
            opinions=reply.opinions or None,
            asked=tuple(reply.asked),
            who=who,
            row=self.place(key) + 1,
            reason=question.reason,
            batch=self._batch,
            probability=question.probability,
            usual_probability=question.usual_probability,
            request=reply.id,
            overrules=len(project.history) if question.reason == "correction" else 0,
        )
        project.add(answer)
        self._live[key] = [*self._live.get(key, ()), answer]
        self._requests[who, reply.id] = answer
        self._offer_again(key)
        self.dealer.drop({key}, who)

    def _question(self, reply: Reply, replaced: Answer | None) -> Question:
        """Why the row was asked. The browser is never told, so it cannot show an audit row."""
        if reply.found_by == "review":
            return Question(reply.key, "correction")
        if replaced:
            return _asked_as(replaced)
        if reply.found_by == "queue":
            if question := self.dealer.dealt.get(reply.key):
                return question
            for answer in reversed(self._project.history):  # it was dealt before a restart
                if answer.key == reply.key and answer.request and answer.reason != "correction":
                    return _asked_as(answer)
        return Question(reply.key, "search")  # the reason that no estimate relies on

    def _undo(self, tab: Tab, request: str) -> None:
        answer = self._requests.get((tab[0], request))
        if answer and any(own.id == answer.id for own in self._live.get(answer.key, ())):
            self._withdraw(answer)
            self._offer_again(answer.key)
            self.dealer.hold(tab, [replace(_asked_as(answer), again=answer.key in self._live)])

    def _withdraw(self, answer: Answer) -> None:
        self._project.add(Withdrawal(answers=[answer.id]))
        if rest := [own for own in self._live[answer.key] if own.id != answer.id]:
            self._live[answer.key] = rest
        else:
            del self._live[answer.key]

    def _own(self, who: str, key: str) -> Answer | None:
        return next(
            (a for a in reversed(self._live.get(key, ())) if a.request and a.who == who), None
        )

    def _source(self, who: str) -> int:
        project = self._project
        if self._batch not in project.batches:
            batch = Batch(
                name=self._batch,
                number=next_number(project),
                file=LOG_FILE,
                on_page=True,
                texts={},
                audit=[],
                sentences=self.corpus.in_sentences,
                asked=project.aspects.current_ids,
                naming=project.naming(),
            )
            project.add(batch)
        if who not in self._sources:
            number, naming = len(project.sources), project.naming()
            source = AnswerSource(id=number, through="page", file=LOG_FILE, who=who, naming=naming)
            project.add(self._sources.setdefault(who, source))
        return self._sources[who].id

    def _offer_again(self, key: str) -> None:
        """The overlap goes by the key's last digits, which say nothing about the text."""
        if int(key[-4:], 16) >= self._overlap * 16**4:
            return
        waits = None
        match self._live.get(key):
            case [Answer(reason="audit" | "strategy", who=str(who), request=str()) as first]:
                if not first.is_skip and self.place(key) >= 0:
                    waits = who, replace(_asked_as(first), again=True)
        self.dealer.ask_again(key, waits)

    def _index(self) -> None:
        project, live = self._project, defaultdict[str, list[Answer]](list)
        for answer in project.answers:
            if not answer.sentiment:
                live[answer.key].append(answer)
        self._live, self._waiting = dict(live), set[str]().union(*project.waiting().values())
        self._requests = {(a.who, a.request): a for a in project.history if a.request}
        self.aspects, self.settings = project.aspects, project.settings
        for key in self._live:
            self._offer_again(key)
        self.dealer.drop(self.taken())
        self._touch()

    def _touch(self) -> None:
        self.version += 1
        self.changed.set()

    def _write_held(self) -> None:
        held = {key: own for key, own in self.dealer.held().items() if key not in self._live}
        # An answered row may stay listed, so that a save need not write this.
        if held.keys() ^ (self._held.keys() - self._live.keys()) or any(
            self._held[key].reason != own.reason for key, own in held.items()
        ):
            with writing(self.folder / HELD_FILE) as scratch:
                scratch.write_bytes(HELD.dump_json(held))
                share_like_folder(scratch)
            self._held = held


def _asked_as(answer: Answer) -> Question:
    return Question(answer.key, answer.reason, answer.probability, answer.usual_probability)

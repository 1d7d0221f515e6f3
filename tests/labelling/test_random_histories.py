"""Random histories, against an account of what people wrote that shares no code with the log."""

import random
import shutil
import signal
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import pytest
from labelling_team import TEXTS, by_people, export, project, read, save, suggest
from other_processes import start, status


@dataclass
class Paper:
    path: Path
    who: str | None
    rows: list[dict]
    words: dict[str, frozenset]  # what each name meant when it was handed out
    written: dict[str, list[str]] = field(default_factory=dict)  # by text
    is_backup: bool = False


class Team:
    def __init__(self, seed):
        self.random, self.numbers, self.papers = random.Random(seed), count(), []
        self.words = {name: frozenset([name]) for name in "abcdef"}
        self.log, self.renames = b"", {}
        export(TEXTS[:300])
        Path("archive").mkdir()
        options = {"learner": "linear", "strategy": "random", "multilabel": True}
        self.hand_out(aspects=list(self.words), **options)

    def new_path(self):
        return Path(f"{next(self.numbers)}.{self.random.choice(['csv', 'xlsx'])}")

    def at_hand(self):
        return self.random.choice([p for p in self.papers if p.path.parent == Path()])

    def receive(self, path):
        rows = read(path)
        earlier = {row["text"] for paper in self.papers for row in paper.rows}
        assert earlier.isdisjoint(row["text"] for row in rows)
        self.papers.append(Paper(path, None, rows, dict(self.words)))

    def write(self, paper):
        cells = {text: "; ".join(names) or "(none)" for text, names in paper.written.items()}
        more = {"annotator": paper.who} if paper.who else {}
        save(paper.path, [r | {"labels": cells.get(r["text"], "")} | more for r in paper.rows])

    def hand_out(self, **options):
        suggest(path := self.new_path(), k=4, **options)
        self.receive(path)

    def fill(self):
        if not (paper := self.at_hand()).is_backup:
            for row in self.random.sample(paper.rows, self.random.randint(1, 4)):
                size = self.random.randint(0, min(2, len(paper.words)))
                paper.written[row["text"]] = self.random.sample(list(paper.words), size)
            self.write(paper)

    def copy_for_a_colleague(self):
        path = self.new_path()
        paper = replace(self.at_hand(), path=path, who=path.stem, written={}, is_backup=False)
        self.papers.append(paper)
        self.write(paper)

    def back_up(self):
        paper = self.at_hand()
        path = shutil.copy(paper.path, self.new_path().with_suffix(paper.path.suffix))
        self.papers.append(replace(paper, path=path, written=dict(paper.written), is_backup=True))

    def move(self):
        self.check()
        paper, folder = self.random.choice(self.papers[1:] or self.papers), Path()
        if paper is not self.papers[0] and self.random.random() < 0.5:
            folder = Path("archive")
        paper.path = paper.path.rename(folder / self.new_path().with_suffix(paper.path.suffix))
        self.check()

    def rename(self):
        """To a new name, one that was given up, or one in use, which merges or swaps."""
        old, new = self.random.choice(list(self.words)), self.random.choice("abcdefgh")
        renames = {old: new}
        if new in self.words and self.random.random() < 0.6:
            renames[new] = old
        if list(renames.items()) == list(self.renames.items()):
            return
        before, self.words, self.renames = self.words, {}, renames
        for name, meaning in before.items():
            name = renames.get(name, name)
            self.words[name] = self.words.get(name, frozenset()) | meaning
        self.hand_out(rename=renames)

    def kill(self):
        process = start(path := self.new_path(), killed_at=self.random.randrange(10))
        assert status(process) in (0, -signal.SIGKILL)
        if path.exists():
            self.receive(path)

    def two_writers(self):
        paths = [self.new_path(), self.new_path()]
        assert list(map(status, list(map(start, paths)))) == [0, 0]
        for path in paths:
            self.receive(path)

    def meant(self, paper):
        return {
            (paper.who, text, frozenset(map(self.name_today, map(paper.words.get, names))))
            for text, names in paper.written.items()
        }

    def name_today(self, meaning):
        return next(name for name, today in self.words.items() if meaning <= today)

    def check(self):
        labelled, stored = by_people(), project()
        by_file = {}
        for a in stored.answers:
            names = frozenset(stored.aspects.whole(part).name for part in a.labels)
            by_file.setdefault(stored.source_name(a.source), set()).add((a.who, a.text, names))
        assert set().union(*by_file.values()) == set().union(*map(self.meant, self.papers))
        for paper in self.papers:
            if paper.path.parent == Path():
                assert by_file.get(str(paper.path), set()) == self.meant(paper)
        said = {(text, names) for paper in self.papers for _, text, names in self.meant(paper)}
        versions = Counter(text for text, _ in said)
        assert labelled.keys() <= versions.keys()
        for text, names in said:
            if versions[text] == 1:
                assert set(labelled[text].split("; ")) == (names or {"(none)"})
        earlier, self.log = self.log, Path("reviews.labelcurve/log.jsonl").read_bytes()
        assert self.log.startswith(earlier)


def play(seed, steps):
    team = Team(seed)
    team.fill()
    actions = [team.hand_out, team.copy_for_a_colleague, team.back_up, team.kill, team.two_writers]
    actions += [team.fill] * 5 + [team.move, team.rename] * 2 + [team.check]
    for _ in range(steps):
        team.random.choice(actions)()
    team.check()
    return team


@pytest.mark.parametrize("seed", range(3))
def test_no_answer_is_lost_or_credited_to_another_source(seed):
    assert play(seed, 30).log


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 15))
def test_nor_in_longer_histories(seed):
    assert play(seed, 80).log

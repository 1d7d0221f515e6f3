"""Having a language model label an export. Its answers teach the learner, and are no votes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa

from labelcurve.engine.data.formats.in_memory import Source
from labelcurve.engine.data.labels import NO_ASPECT
from labelcurve.engine.data.records import fold
from labelcurve.engine.errors import InputError
from labelcurve.engine.progress import Progress
from labelcurve.engine.randomness import stream
from labelcurve.labelling.checking import Checks
from labelcurve.labelling.choosing import Wish, choose
from labelcurve.labelling.consensus import agree
from labelcurve.labelling.corpus import Corpus, path_of
from labelcurve.labelling.corrections import LLM_CONFIDENCE, LLM_LABELS
from labelcurve.labelling.facts import Guesses
from labelcurve.labelling.gathering import gather
from labelcurve.labelling.ids import as_key, as_numbers, text_key
from labelcurve.labelling.labelled import export_table
from labelcurve.labelling.llm.examples import pin_prompt, pinned_prompt
from labelcurve.labelling.llm.guesses import check_teacher_column, latest_guesses
from labelcurve.labelling.llm.replies import Reply, ReplyCache
from labelcurve.labelling.llm.spending import Spending, Tokens
from labelcurve.labelling.location import needed_folder
from labelcurve.labelling.options import Options
from labelcurve.labelling.outputs import check_outputs, output
from labelcurve.labelling.project import opened
from labelcurve.labelling.table_writing import ENDINGS, write_table
from labelcurve.labelling.training import Training

MAX_CONCURRENCY = 256
# Typical rows. On those that the student doubts, a teacher errs too, and they teach less than none.
STRATEGY = "kmeans"
CHOSEN_AT_ONCE = 2_000  # to bound the memory
LABELLED_SHARE = 0.25  # of `k`, at most


@dataclass(frozen=True, kw_only=True)
class Quote:
    """What a job is about to send. The tokens are estimates, and the cost is None unpriced."""

    requests: int
    cached: int
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True, kw_only=True)
class Annotation:
    quote: Quote
    rows: pa.Table  # the export's columns, then `llm_labels` and `llm_confidence`
    answered: int  # distinct texts, with those from the cache
    unanswered: Mapping[str, int]  # by cause
    left: int  # that are still to be asked about
    input_tokens: int  # these three are of this call alone
    output_tokens: int
    cost: float | None


def annotate(
    file: Source,
    out: str | Path | None = None,
    *,
    endpoint: str,
    model: str,
    k: int | None = None,
    test: Source | None = None,
    examples: int | None = None,
    new_examples: bool = False,
    input_price: float | None = None,
    output_price: float | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    concurrency: int = 8,
    timeout: float = 120,
    key_variable: str | None = None,
    dry_run: bool = False,
    confirm: Callable[[Quote], bool] | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Annotation:
    """Have a language model label `file`, and log its answers as the project's teacher.

    Args:
        file: The export, as for `suggest`.
        out: A file for the export with the columns `llm_labels` and `llm_confidence`.
        endpoint: The address of an OpenAI-compatible server. Texts are sent only there.
        model: The model's name on that server.
        k: Stop once so many texts have a reply, and choose those that teach the most.
        test: Ask about this file's rows instead. Its labels are not read, and nothing is logged.
        examples: How many labelled rows the prompt shows; 8 at first, and then as before.
        new_examples: Whether to choose them anew. Every row is then asked about again.
        input_price: The price of a million tokens that the model reads.
        output_price: The price of a million tokens that it writes.
        max_cost: The most that this call may spend. It needs both prices.
        max_tokens: The longest reply; by default enough for an answer without reasoning.
        concurrency: How many requests are in flight at once.
        timeout: The seconds to wait for a reply.
        key_variable: The environment variable with the key; `LABELCURVE_API_KEY` by default.
        dry_run: Whether only to work out the `quote`. Nothing is sent or saved.
        confirm: Is given the quote before anything is sent, and returns whether to go on.
        progress: Receives the notes and the count of replies.
        **options: The other options of `suggest`, such as `aspects`.

    Returns:
        The `quote`; the `rows`; how many texts are `answered`, `unanswered` (by cause) and `left`;
        and this call's `input_tokens`, `output_tokens` and `cost`.

    Raises:
        InputError: A file or an option cannot be used, or the server refuses the key or the model.
        RunError: The server keeps failing. The replies so far are kept, and the same call resumes.

    Example:
        >>> found = labelcurve.annotate(
        ...     ["Far too dear.", "Loud."], project="asked", aspects="price,noise",
        ...     endpoint="http://localhost:8000/v1", model="my-model", dry_run=True,
        ... )
        >>> found.quote.requests, found.rows.column_names
        (2, ['text', 'llm_labels', 'llm_confidence'])
    """
    from labelcurve.labelling.llm.endpoint import Endpoint  # the client is slow to import
    from labelcurve.labelling.llm.job import Job

    progress, path = progress or Progress(), None if out is None else Path(out)
    server = Endpoint(endpoint, key_variable, timeout)
    spending = Spending(input_price, output_price, max_cost)
    if not (model.strip() and 0 < timeout < 1e6 and 1 <= concurrency <= MAX_CONCURRENCY):
        raise InputError(
            f"--model needs a name, --timeout is above 0, and --concurrency is from 1 to "
            f"{MAX_CONCURRENCY}."
        )
    if (examples or 0) < 0 or any(value is not None and value < 1 for value in (k, max_tokens)):
        raise InputError("-k and --max-tokens are 1 or more, and --examples is 0 or more.")
    if test is not None and k:
        raise InputError("-k does not go with --test, all of whose rows are asked about.")
    folder = needed_folder(path_of(file), options)
    for source in (file, test):
        if (read := path_of(source)) and not read.exists():
            raise InputError(f"{read}: no such file.")
        check_outputs([(path, ENDINGS)], read)

    with opened(folder) as project:
        corpus = gather(project, file, options, progress)
        check_teacher_column(corpus, project.settings)
        if test is not None:
            unlabelled = project.settings.model_copy(update={"no_labels": True})
            corpus = Corpus.read(test, unlabelled, options.get("encoding"))
        texts = {as_key(corpus.keys[i]): corpus.texts[i] for i in corpus.distinct.tolist()}
        found, ids = agree(project), {aspect.name: aspect.id for aspect in project.aspects.current}
        pin_prompt(project, found, examples, anew=new_examples, progress=progress)
        prompt = pinned_prompt(project, found, () if test is None else texts)
        for text, _ in prompt.examples:  # their answers are in the prompt, and would flatter it
            texts.pop(text_key(text), None)
        max_tokens = max_tokens or prompt.longest_reply_tokens
        cache = ReplyCache(model, prompt, max_tokens)
        wanted = {key: text for key, text in texts.items() if key not in cache.replies}
        cached = len(texts) - len(wanted)
        if k and k - cached <= 0:
            wanted = {}
        elif k and k < len(texts):
            training = Training(project, corpus, {**options, "strategy": STRATEGY}, progress, k=k)
            wanted = _most_teaching(training, wanted, k - cached, progress)
        if not dry_run:
            project.save()

    likely = Tokens(
        sum(map(prompt.likely_tokens, wanted.values())), prompt.likely_reply_tokens * len(wanted)
    )
    quote = Quote(
        requests=len(wanted),
        cached=cached,
        input_tokens=likely.read,
        output_tokens=likely.written,
        cost=spending.cost(likely) if spending.is_priced else None,
    )
    progress.note(_in_words(quote, model, server.url))
    if server.shows_key:
        progress.note("This address begins with http, so the key is sent unencrypted.")
    goes_on = not dry_run and (not wanted or confirm is None or confirm(quote))
    job = Job(
        endpoint=server,
        model=model,
        prompt=prompt,
        max_tokens=max_tokens,
        cache=cache,
        spending=spending,
        progress=progress,
    )
    try:
        if goes_on and wanted:
            job.run(wanted, concurrency)
    finally:  # what was paid for is of use, however the job ended
        replies = {key: cache.replies[key] for key in texts if key in cache.replies}
        table = _table(corpus, replies)
        if goes_on and any(reply.labels is not None for reply in replies.values()):
            if test is None:
                _log(folder, model, ids, replies)
            if path:
                check_outputs([(path, ENDINGS)], None)  # someone may have saved it meanwhile
                with output(path) as scratch:
                    write_table(table, scratch, path.suffix.lower(), corpus.delimiter)
                progress.note(f"Wrote {len(table):,} rows to {path}.")
    if job.capped:
        progress.note("Stopped at --max-cost. The same command goes on, and may spend it again.")
    problems = Counter(str(reply.problem) for reply in replies.values() if reply.problem)
    return Annotation(
        quote=quote,
        rows=table,
        answered=len(replies) - problems.total(),
        unanswered=dict(problems),
        left=len(wanted.keys() - replies.keys()),
        input_tokens=spending.used.read,
        output_tokens=spending.used.written,
        cost=spending.cost(spending.used) if spending.is_priced else None,
    )


def _most_teaching(
    training: Training, texts: Mapping[str, str], count: int, progress: Progress
) -> dict[str, str]:
    """Some labelled texts, which show how far to trust the model, and then typical ones."""
    labelled, checks = training.consensus.texts, Checks(training)
    known = (key for key in texts if key in labelled)
    chosen = {key: texts[key] for key in islice(known, int(LABELLED_SHARE * count))}
    free = np.flatnonzero(np.isin(training.keys, as_numbers(texts.keys() - labelled.keys())))
    while size := min(count - len(chosen), len(free), CHOSEN_AT_ONCE):
        rng = stream(training.settings.seed, "oracle", len(chosen))
        picks = choose(checks, free, size, 0, Wish(), rng, len(chosen), progress).texts
        chosen, free = chosen | picks, free[~np.isin(training.keys[free], as_numbers(picks))]
    rest = (key for key in texts if key not in chosen)
    return chosen | {key: texts[key] for key in islice(rest, count - len(chosen))}


def _in_words(quote: Quote, model: str, url: str) -> str:
    if not quote.requests:
        return f"There is nothing to send. Replies in the cache: {quote.cached:,}."
    cost = (
        "For the cost, give --input-price and --output-price."
        if quote.cost is None
        else f"That costs about {quote.cost:,.4f}."
    )
    return (
        f"Texts to send to {model} at {url}: {quote.requests:,}. In the cache: {quote.cached:,}. "
        f"It reads about {quote.input_tokens:,} tokens and writes {quote.output_tokens:,}. {cost}"
    )


def _log(folder: Path, model: str, ids: Mapping[str, int], replies: Mapping[str, Reply]) -> None:
    """By the aspects' ids, since a colleague may have renamed them while the requests ran."""
    with opened(folder) as project:
        asked, latest = list(ids.values()), latest_guesses(project)
        new = Guesses(model=model, asked=asked, labels={})
        for key, reply in replies.items():
            labels = None if reply.labels is None else tuple(ids[name] for name in reply.labels)
            old = latest.get(key)
            if old and (
                labels is None or (old.model, old.asked, old.labels[key]) == (model, asked, labels)
            ):
                continue
            new.labels[key] = labels
            if reply.confidence is not None:
                new.confidences[key] = reply.confidence
        if new.labels:
            project.add(new)
            project.save()


def _table(corpus: Corpus, replies: Mapping[str, Reply]) -> pa.Table:
    own = [replies.get(as_key(key)) for key in corpus.keys.tolist()]
    labels = [None if not r or r.labels is None else "; ".join(r.labels) or NO_ASPECT for r in own]
    columns = {"sentence": pa.array(corpus.texts)} if corpus.in_sentences else {}
    columns[LLM_LABELS] = pa.array(labels, pa.string())
    columns[LLM_CONFIDENCE] = pa.array([r and r.confidence for r in own], pa.float64())
    table = export_table(corpus)
    for name, column in columns.items():
        while fold(name) in map(fold, table.column_names):
            name += "_new"
        table = table.append_column(name, column)
    return table

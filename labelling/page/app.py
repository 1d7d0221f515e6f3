"""The page's routes. None that labelling needs does work that grows with the corpus."""

from itertools import islice
from typing import Any

from flask import Flask, Response, abort, g, request, send_file
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from labelcurve.engine.errors import InputError
from labelcurve.labelling.ids import as_key
from labelcurve.labelling.page import searching
from labelcurve.labelling.page.access import Access
from labelcurve.labelling.page.background import Background
from labelcurve.labelling.page.dealing import Question
from labelcurve.labelling.page.desk import Busy
from labelcurve.labelling.page.jobs import NAMES, Jobs
from labelcurve.labelling.page.messages import AspectChanges, Query, Replies, RowsWanted

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
FILE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
MAX_REQUEST_BYTES = 5_000_000
CONTEXT_CHARACTERS = 600  # on each side
LISTED, HITS = 50, 20

Json = dict[str, Any]


def make_app(background: Background, jobs: Jobs, access: Access) -> Flask:
    app, desk, corpus = Flask(__name__), background.desk, background.corpus
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _guard(app, access)

    def row(key: str, **more: object) -> Json:
        before, after = corpus.around(place) if (place := desk.place(key)) >= 0 else ("", "")
        around = {"before": before[-CONTEXT_CHARACTERS:], "after": after[:CONTEXT_CHARACTERS]}
        return {"key": key, "text": desk.text(key), **around, **more}

    def state() -> Json:
        shown = {"id", "name", "description"}
        return {
            "who": g.who,
            "title": desk.folder.stem,
            "aspects": [aspect.model_dump(include=shown) for aspect in desk.aspects.current],
            "single": desk.settings.multilabel is False,
            "opinions": bool(desk.settings.opinions),
            "answered": desk.answered,
            "texts": len(corpus.distinct),
            "embedded": background.embedded,
            "fitted_on": desk.dealer.fitted_on,
            "exhausted": bool(background.refitter.is_exhausted),
            "problems": sorted(set(background.problems.copy().values())),
        }

    @app.get("/")
    def index() -> Response:
        return app.send_static_file("index.html")

    @app.post("/api/rows")
    def rows() -> Json:
        wanted = _sent(RowsWanted)
        want = wanted.want if desk.aspects.names else 0
        new, gone = desk.dealer.deal((g.who, wanted.tab), wanted.have, want)
        if len(new) < want and not background.refitter.is_exhausted:
            desk.changed.set()
        found = [row(own.key, guess=own.guess) for own in new]
        return {"rows": found, "gone": gone, "state": state()}

    @app.post("/api/answers")
    def answers() -> Json:
        sent = _sent(Replies)
        return {"refused": desk.save((g.who, sent.tab), sent.replies), "state": state()}

    @app.post("/api/aspects")
    def aspects() -> Json:
        desk.change_aspects(_sent(AspectChanges).changes)
        return {"state": state()}

    @app.post("/api/search")
    def search() -> Json:
        query = _sent(Query)
        if query.by == "word":
            found = searching.by_word(corpus, query.text)
        elif background.embedded:
            with background.refitter.turn:
                background.embedder.phrases([query.text])  # into the cache
            found = searching.by_meaning(
                corpus, query.text, background.embedder, background.embedded
            )
        else:
            raise InputError("No text is embedded yet. Search by word, or try again in a moment.")
        with desk.locked():
            desk.dealer.hold(tab := (g.who, f"{query.tab} search"), [], only=True)
            held, keys = desk.dealer.held(chosen=False), map(as_key, corpus.keys[found])
            hits = list(islice((k for k in keys if k not in held and not desk.is_taken(k)), HITS))
            desk.dealer.drop(hits)
            desk.dealer.hold(tab, [Question(key, "search") for key in hits])
        return {"rows": [row(key) for key in hits]}

    @app.get("/api/history")
    def history() -> Json:
        words, start = request.args.get("text", "").casefold(), request.args.get("start", 0, int)
        own = [answer for answer in desk.history(g.who) if words in answer.text.casefold()]

        def today(number: int) -> int:
            return desk.aspects.whole(number).id

        listed = [
            row(
                answer.key,
                labels=None if answer.labels is None else sorted({*map(today, answer.labels)}),
                opinions={today(n): felt for n, felt in (answer.opinions or {}).items()},
            )
            for answer in own[start : start + LISTED]
        ]
        return {"rows": listed, "total": len(own)}

    @app.get("/api/review")
    def review() -> Json:
        background.watch("standing")
        standing = background.standing
        still = [own for own in standing.doubts if not desk.has_changed(own.key, standing.answers)]
        listed = [row(own.key, why=own.why) for own in still[:LISTED] if desk.is_taken(own.key)]
        return {"rows": listed, "total": len(still), "ready": standing.answers >= 0}

    @app.get("/api/progress")
    def progress() -> Json:
        background.watch("standing", "shares")
        standing, shares = background.standing, background.shares
        return {
            "labelled": standing.labelled,
            "sentences": standing.sentences,
            "aspects": [own | {"share": shares.get(own["aspect"])} for own in standing.aspects],
        }

    @app.route("/api/jobs/<name>", methods=["GET", "POST"])
    def job(name: str) -> Json:
        if name not in NAMES:
            abort(404)
        if request.method == "POST":
            jobs.start(name)
        return jobs.states.get(name, {})

    @app.get("/files/<secret>/<name>")
    def file(secret: str, name: str) -> Response:
        if (path := jobs.files.get(secret)) is None or not path.exists():
            abort(404)
        response = send_file(path.resolve(), as_attachment=path.suffix != ".html")
        response.headers["Content-Security-Policy"] = FILE_POLICY
        return response

    return app


def _guard(app: Flask, access: Access) -> None:
    """Another site cannot send the token's header: that needs CORS, which is never granted."""

    @app.before_request
    def check() -> None:
        if not access.knows_host(request.headers.get("Host", "")):
            abort(421, "This page does not answer under that name. Name it with --url.")
        if request.endpoint not in ("index", "static", "file"):
            g.who = access.person(request.headers.get("Authorization", "").removeprefix("Bearer "))
            if g.who is None:
                abort(401, "Open your own link, which the command printed when it started.")

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in HEADERS.items():
            if name == "Cache-Control" or name not in response.headers:
                response.headers[name] = value
        if request.path.endswith(".js") and response.status_code == 200:
            response.mimetype = "text/javascript"  # Windows may know it as plain text
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Json, int]:
        return {"problem": error.description}, error.code or 500

    @app.errorhandler(InputError)
    def unusable(error: InputError) -> tuple[Json, int]:
        return {"problem": str(error)}, 400

    @app.errorhandler(Busy)
    def busy(error: Busy) -> tuple[Json, int]:
        return {"problem": "Another command is using the project."}, 503


def _sent[M: BaseModel](kind: type[M]) -> M:
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None

"""Encoder actors: one a GPU, or a split of the CPUs."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import ray
from ray.exceptions import RayActorError, RayTaskError

from labelcurve.engine.encoding.model import EncoderModel, Precision, fastest_precision
from labelcurve.engine.encoding.workers import cores_a_worker
from labelcurve.engine.errors import InputError, RunError
from labelcurve.engine.runner.session import Request, Session
from labelcurve.engine.runner.shipping import ShippedModel

# Fewer texts than this do not repay another actor's start.
TEXTS_PER_ACTOR = 200
MAX_ATTEMPTS = 4


class EncoderActor:
    def __init__(self, model: ShippedModel, request: Request) -> None:
        self.model, self.request = model, request

    @cached_property
    def encoder(self) -> Any:
        from labelcurve.engine.devices import default_device, use_threads
        from labelcurve.engine.encoding.encoder import Encoder

        use_threads(int(self.request.cpus))
        return Encoder(self.model.unpack(), default_device(gpu_allowed=self.request.gpus > 0))

    def ready(self) -> None:
        """Answers once a node has been found and the model is loaded. A call reports any error."""
        self.encoder  # noqa: B018

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self.encoder, method)(*arguments)


class EncoderActors:
    """Hands each call to the next free actor. An actor joins in when its node is there."""

    def __init__(self, model: ShippedModel, request: Request, count: int) -> None:
        self._class = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus)(EncoderActor)
        self._arguments = (model, request)
        self.actors: list[Any] = []
        self._idle: list[Any] = []
        self._starting: dict[Any, Any] = {}
        for _ in range(count):
            self._add_actor()

    def _add_actor(self) -> None:
        actor: Any = self._class.remote(*self._arguments)
        self.actors.append(actor)
        self._starting[actor.ready.remote()] = actor

    def map(self, method: str, calls: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        fresh = ((index, arguments, 1) for index, arguments in enumerate(calls))
        again: deque[tuple[int, tuple[Any, ...], int]] = deque()
        busy: dict[Any, tuple[Any, tuple[int, tuple[Any, ...], int]]] = {}
        finished: list[tuple[int, Any]] = []
        upcoming = next(fresh, None)
        while upcoming or again or busy or finished:
            while self._idle and (again or upcoming):
                if again:
                    call = again.popleft()
                elif upcoming:
                    call, upcoming = upcoming, next(fresh, None)
                actor = self._idle.pop()
                busy[actor.call.remote(method, *call[1])] = (actor, call)
            if finished:  # only now, so that actors work while the caller stores the result
                yield finished.pop()
                continue
            [reference], _ = ray.wait([*busy, *self._starting])
            if reference in self._starting:
                self._idle.append(self._starting.pop(reference))
                continue
            actor, (index, arguments, attempt) = busy.pop(reference)
            try:
                finished.append((index, ray.get(reference)))
                self._idle.append(actor)
            except RayTaskError as error:
                kind = InputError if isinstance(error.cause, InputError) else RunError
                raise kind(f"Encoding failed: {error.cause}") from error
            except (
                RayActorError,
                ray.exceptions.ObjectLostError,
                ray.exceptions.OutOfMemoryError,
            ) as error:
                if attempt == MAX_ATTEMPTS:
                    raise RunError(f"Encoder workers keep dying: {error}") from error
                again.append((index, arguments, attempt + 1))
                ray.kill(actor)
                self._add_actor()


def _actor_request(session: Session) -> Request:
    if session.has_gpus:
        return Request(cpus=1, gpus=1)
    cpus = int(max(node.get("CPU", 0) for node in session.possible_nodes()))
    return Request(cpus=cores_a_worker(cpus))


def precision_of_actors(session: Session) -> Precision:
    """The fastest on one node that could hold an actor. Actors on other hardware follow it."""
    request = _actor_request(session)
    session.capacity(request)
    ask: Any = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus)(fastest_precision)
    precision: Precision = ray.get(ask.remote(gpu_allowed=request.gpus > 0))
    return precision


@contextmanager
def encoder_actors(session: Session, model: EncoderModel, texts: int) -> Iterator[EncoderActors]:
    """The actors end on exit, which frees their GPUs for trials."""
    request = _actor_request(session)
    count = min(session.capacity(request), 1 + texts // TEXTS_PER_ACTOR)
    pool = EncoderActors(ShippedModel.of(model, session), request, count)
    try:
        yield pool
    finally:
        for actor in pool.actors:
            ray.kill(actor)

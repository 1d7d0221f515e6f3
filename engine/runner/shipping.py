"""Sending encoders and plug-ins through Ray, so workers need no internet and no shared disk."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs
import ray
from ray import cloudpickle

from labelcurve.engine.encoding.model import EncoderModel, model_files
from labelcurve.engine.files import atomic_write
from labelcurve.engine.runner.session import Session


def put_with_code(value: object, modules: Iterable[ModuleType]) -> Any:
    """A reference to `value`, with the code of `modules` in it and not just their names."""
    with ExitStack() as stack:
        for module in modules:
            name, registered = module.__name__, cloudpickle.list_registry_pickle_by_value()
            if sys.modules.get(name) is module and name not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return ray.put(value)


@dataclass(frozen=True)
class ShippedModel:
    model: EncoderModel
    home_node: str
    files: Mapping[str, Any]  # relative path → reference; none if there is only one machine

    @classmethod
    def of(cls, model: EncoderModel, session: Session) -> ShippedModel:
        paths = model_files(model.folder) if session.address or len(session.nodes()) > 1 else {}
        files = {name: ray.put(np.fromfile(path, np.uint8)) for name, path in paths.items()}
        return cls(model, ray.get_runtime_context().get_node_id(), files)

    def unpack(self) -> EncoderModel:
        """The model with its files on this node, which keeps them for next time."""
        if not self.files or ray.get_runtime_context().get_node_id() == self.home_node:
            return self.model
        folder = platformdirs.user_cache_path("labelcurve") / "models" / self.model.revision
        for name, reference in self.files.items():
            if not (folder / name).exists():
                with atomic_write(folder / name) as scratch:
                    ray.get(reference).tofile(scratch)
        return replace(self.model, folder=folder)

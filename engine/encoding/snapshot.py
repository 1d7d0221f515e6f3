"""A Hub model's files, from the Hugging Face cache if it has them all."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from labelcurve.engine.encoding.recipe import (
    MODEL_FILE,
    MODULES_FILE,
    TRANSFORMER_FILES,
    read_steps,
)
from labelcurve.engine.errors import InputError

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.codes"]
SAFE_WEIGHTS = ["model*.safetensors", "*_Dense/*.safetensors"]
TORCH_WEIGHTS = ["pytorch_model*.bin", "*_Dense/*.bin"]  # loaded with weights_only


def snapshot(name: str, revision: str | None) -> Path:
    partly_cached = None
    with suppress(Exception):  # whatever is wrong with the cache, the Hub may put right
        folder = _download(name, revision, offline=True)
        if _is_whole(name, folder):
            return folder
        partly_cached = folder.name
    try:
        folder = _download(name, partly_cached or revision, offline=False)
        if _is_whole(name, folder):  # without a network, the client returns what it has
            return folder
        problem = "the Hub cannot be reached"
    except Exception as error:  # the Hub client raises many unrelated types
        problem = str(error).strip().partition("\n")[0]
    if partly_cached:
        raise InputError(
            f"The cached copy of the encoder {name!r} may lack the files that say how to use it, "
            f"and they could not be fetched: {problem}. Run the command once with a network, or "
            "name a folder that holds the whole model."
        )
    raise InputError(
        f"The encoder {name!r} is not a folder, and could not be fetched from the Hugging Face "
        f"Hub: {problem}"
    )


def _download(name: str, revision: str | None, *, offline: bool) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    unused = ["onnx/*", "openvino/*", "coreml/*"]
    download = partial(
        snapshot_download, name, revision=revision, ignore_patterns=unused, local_files_only=offline
    )
    for weights in (SAFE_WEIGHTS, TORCH_WEIGHTS):
        with disable_progress_bars():
            folder = Path(download(allow_patterns=SMALL_FILES + weights))
        if any(folder.glob(weights[0])):
            return folder
    raise FileNotFoundError("it has no PyTorch weights")


def _is_whole(name: str, folder: Path) -> bool:
    """`from_pretrained` caches only the files that it reads, and no list of the others."""
    from huggingface_hub import get_cached_repo_tree, try_to_load_from_cache
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with suppress(CachedRepoTreeNotFoundError):
        get_cached_repo_tree(name, revision=folder.name)
        return True  # `snapshot_download` has compared the folder with this list
    # sentence-transformers keeps no list either, but leaves each of these cached or marked absent.
    files = [MODULES_FILE]
    if steps := read_steps(folder):
        files += [MODEL_FILE, TRANSFORMER_FILES[0]]
        files += [f"{path}/config.json" for kind, path in steps if kind in ("Pooling", "Dense")]
    return all(try_to_load_from_cache(name, file, revision=folder.name) for file in files)

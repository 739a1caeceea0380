"""Loading a chat model: only data is read, never a model's own code or a pickle."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vqakit.errors import VqaError
from vqakit.extras import require
from vqakit.models.hub import hub_file
from vqakit.models.published import MODEL_SUFFIXES, Published
from vqakit.privacy import switch_off_telemetry
from vqakit.storage import checksum, content_key

if TYPE_CHECKING:
    from vqakit.models.chat.model import ChatModel

#: transformers runs these with compiled code from the hub, whatever it is told.
_REMOTE_QUANTISATIONS = ("eetq", "fbgemm_fp8", "gguf", "metal", "mxfp4", "nvfp4")

_log = logging.getLogger(__name__)


def load_chat(published: Published, device: str, precision: str) -> ChatModel:
    name = published.name
    _check_kind(published)
    os.environ["USE_HUB_KERNELS"] = "NO"  # or on a GPU, layers are swapped for code from the hub

    from transformers import AutoModelForImageTextToText, AutoProcessor

    from vqakit.models.chat.model import ChatModel
    from vqakit.models.chat.prompts import Prompter
    from vqakit.models.devices import limit_torch_threads
    from vqakit.models.precision import fast_dtype

    limit_torch_threads()
    dtype = fast_dtype(device, precision)
    local: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with _loading(name):
        folder = _download(name, published.revision) if published.revision else Path(name)
        processor = AutoProcessor.from_pretrained(folder, **local)
        loaded: Any = AutoModelForImageTextToText.from_pretrained(
            folder,
            dtype=dtype,
            device_map=device,
            use_safetensors=True,
            attn_implementation=None,  # a config may name one that is code on the hub
            output_loading_info=True,
            **local,
        )
        network, found = loaded
        if missing := found["missing_keys"]:  # transformers would fill them with random numbers
            raise ValueError(f"its weights lack {min(missing)}.")
        if not all(hasattr(processor, part) for part in ("tokenizer", "image_processor")):
            raise ValueError("it has no processor for both pictures and text.")
        thrifty = device == "cpu" and precision == "auto"
        prompter = Prompter(processor, network.config.model_type, thrifty=thrifty)
    if not prompter.knows_format:
        _log.warning("%s has no chat template, so it may not understand questions.", name)
    model = ChatModel(name, network, prompter)
    weights = published.revision or _identity(folder)
    model.fingerprint = f"{weights}, {version('transformers')}, {device}, {precision}, {dtype}"
    return model


def _check_kind(published: Published) -> None:
    """Refuse before any weights are downloaded."""
    match published.config:
        case {"quantization_config": {"quant_method": method}} | {
            "text_config": {"quantization_config": {"quant_method": method}}
        } if method in _REMOTE_QUANTISATIONS:
            raise VqaError(
                f"{published.name} is quantised with {method}, which needs code from the hub. "
                "vqakit never runs that: use the model that it was made from."
            )
    if isinstance(kind := published.config.get("model_type"), str):
        require("chat", "transformers", "torchvision")
        switch_off_telemetry()
        from transformers.models.auto import modeling_auto

        if kind in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            return
    if "auto_map" in published.config:
        raise VqaError(f"{published.name} needs code of its own, which vqakit never runs.")
    raise VqaError(
        f"{published.name} is not a BLIP question-answering model, "
        "nor an image-text-to-text model that transformers knows."
    )


def _download(name: str, revision: str) -> Path:
    """Given a commit whose files are all in the cache, the client uses no network."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with disable_progress_bars():  # this fetches and keeps only the list of files
        folder = snapshot_download(name, revision=revision, allow_patterns="config.json")
    for file in get_cached_repo_tree(name, revision=revision):
        if _is_needed(file.path):
            hub_file(name, file.path, revision)
    return Path(folder)


def _is_needed(file: str) -> bool:
    """Subfolders and "consolidated" files hold the same weights again, for other libraries."""
    return file.endswith(MODEL_SUFFIXES) and "/" not in file and not file.startswith("consolidated")


def _identity(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if _is_needed(path.name))
    return content_key(*(checksum(path).encode() for path in files))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """One message for any failure, and no progress bar but the download's."""
    from transformers.utils.logging import set_tqdm_hook

    before = set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    try:
        yield
    except VqaError, MemoryError:
        raise
    except Exception as error:  # the hub, JSON, safetensors and transformers share no error type
        raise VqaError(f"Cannot load {name}: {' '.join(str(error).split())[:300]}") from error
    finally:
        set_tqdm_hook(before)

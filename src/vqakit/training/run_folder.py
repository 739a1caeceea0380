"""The folder of a run, from its first checkpoint to the finished model.

Each file is replaced whole, and the manifest says `finished` last, so a kill at any moment leaves
a run that can go on. Of several processes, only the first writes.
"""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from vqakit.errors import VqaError
from vqakit.models.folder import MANIFEST, WEIGHTS, Manifest, read_manifest, write_json
from vqakit.report.curves import draw_curves
from vqakit.storage import replacing
from vqakit.training import processes
from vqakit.training.schedule import History

CHECKPOINT = "checkpoint.safetensors"
CURVES = "curves.jsonl"
CURVES_PICTURE = "curves.png"
CARD = "README.md"
KEPT_EPOCH = "epoch-{}.safetensors"
_LOCK = ".training.lock"


class RunFolder:
    """`own_files` are those that the model's family adds to the usual ones."""

    def __init__(
        self, path: Path, own_files: Collection[str], *, resume: bool, overwrite: bool
    ) -> None:
        if resume and overwrite:
            raise VqaError("Give --resume to go on or --overwrite to start again, not both.")
        self.path, self._resume, self._overwrite = path, resume, overwrite
        usual = [WEIGHTS, CHECKPOINT, CURVES, CURVES_PICTURE, CARD, KEPT_EPOCH.format("[0-9]*")]
        self._patterns = [*usual, *own_files]
        #: Whether there is a run here to go on from. It may be finished already.
        self.resuming = self._inspect()

    @property
    def not_shared(self) -> str:
        return f"The processes do not all see the same {self.path}. Name a folder on a shared disk."

    @contextmanager
    def claimed(self, manifest: Manifest) -> Iterator[None]:
        """Keep other runs out. Unless resuming, begin a new one with this manifest.

        A run's processes enter together, and leave together.
        """
        processes.check_agreement(self.resuming, self.not_shared)
        processes.check_agreement(
            msgspec.json.encode(manifest),
            "The processes differ in their data or settings. Give each the same command and files.",
        )
        with self._held(manifest) if processes.is_first() else nullcontext():
            processes.wait_for_all()
            processes.check_agreement((self.path / MANIFEST).exists(), self.not_shared)
            yield
        processes.wait_for_all()

    @contextmanager
    def _held(self, manifest: Manifest) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / _LOCK).acquire(timeout=0)
        except Timeout:
            raise VqaError(f"Another process is training in {self.path}.") from None
        with held:
            # Extracting features may have taken hours.
            if self._inspect() != self.resuming or (self.resuming and self._is_finished()):
                raise VqaError(f"Another process has changed {self.path}. Run the command again.")
            if (self.path / MANIFEST).exists():
                scratch = [f".{Path(p).stem}.????????{Path(p).suffix}" for p in self._patterns]
                self._remove([*scratch, ".vqakit.????????.json", ".tmp??????"])
            if not self.resuming:
                self._remove(self._patterns)
                write_json(self.path / MANIFEST, manifest)
            yield

    def write_curves(self, history: History, best: int, *, draw: bool) -> None:
        if not processes.is_first():
            return
        with replacing(self.path / CURVES) as scratch:
            scratch.write_text("".join(f"{json.dumps(epoch)}\n" for epoch in history))
        if draw:
            with replacing(self.path / CURVES_PICTURE) as scratch:
                draw_curves(history, best).savefig(scratch)

    def finish(self, manifest: Manifest, card: str) -> None:
        with replacing(self.path / CARD) as scratch:
            scratch.write_text(card, "utf-8", "backslashreplace")
        manifest.finished = True
        write_json(self.path / MANIFEST, manifest)
        self._remove([CHECKPOINT])

    def _inspect(self) -> bool:
        path = self.path
        nearest = next(place for place in (path, *path.resolve().parents) if place.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise VqaError(f"Cannot write a model to {path}. Name a folder where you may write.")
        if not (path / MANIFEST).exists():
            if taken := self._find(self._patterns):
                raise VqaError(
                    f"{path} is not a vqakit model, and training would replace its "
                    f"{taken[0].name}. Name a new folder."
                )
            return False
        if self._resume or self._overwrite:
            return self._resume
        if self._is_finished():
            raise VqaError(f"{path} holds a finished model. Name a new folder, or add --overwrite.")
        raise VqaError(
            f"{path} holds an unfinished run. Add --resume to go on, or --overwrite to start again."
        )

    def _is_finished(self) -> bool:
        return read_manifest(self.path, Manifest).finished

    def _find(self, patterns: Collection[str]) -> list[Path]:
        return [found for pattern in patterns for found in self.path.glob(pattern)]

    def _remove(self, patterns: Collection[str]) -> None:
        for found in self._find(patterns):
            found.unlink(missing_ok=True)

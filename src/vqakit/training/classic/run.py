"""One run of a classic model, from checked settings and data to the finished folder."""

import msgspec
import torch
from torch import Tensor

from vqakit.errors import VqaError
from vqakit.models.classic.encoders import Words
from vqakit.models.classic.manifest import VOCABULARIES, ClassicManifest, Vocabularies
from vqakit.models.classic.network import Network
from vqakit.models.classic.own_parts import OwnParts
from vqakit.models.classic.word_vectors import read_word_vectors
from vqakit.models.devices import limit_torch_threads
from vqakit.models.folder import WEIGHTS, tensor_checksum, write_json, write_tensors
from vqakit.models.precision import fast_dtype
from vqakit.storage import content_key, user_path
from vqakit.training import processes
from vqakit.training.classic.card import model_card
from vqakit.training.classic.corpus import Corpus
from vqakit.training.classic.images import prepare_sight
from vqakit.training.classic.task import ClassicTask
from vqakit.training.loop import fit, seeded
from vqakit.training.run_folder import RunFolder


def run(
    preset: str,
    recipe: str,
    corpus: Corpus,
    own: OwnParts,
    folder: RunFolder,
    earlier: ClassicManifest | None,
    device: str,
    precision: str,
    *,
    ray: bool,
) -> None:
    """`earlier` is the manifest of the run that is being resumed."""
    limit_torch_threads()
    dtype, text = fast_dtype(device, precision), corpus.text
    model, material, schedule = corpus.settings
    fingerprints, vectors, sight = [corpus.fingerprint], None, None
    if material.word_vectors:
        path = user_path(material.word_vectors)
        vectors = torch.from_numpy(read_word_vectors(path, text.words.entries))
        model = msgspec.structs.replace(model, embedding_size=vectors.shape[1])
        fingerprints.append(tensor_checksum({"vectors": vectors}))
    if not model.blind:
        with seeded(schedule.seed):
            sight = prepare_sight(corpus.settings, corpus.images, device, dtype, ray=ray)
        fingerprints.append(sight.fingerprint)
    with seeded(schedule.seed):
        network = Network(model, text, sight.shape if sight else (), own)
    if vectors is not None:
        _use_word_vectors(network, vectors, learn=material.train_word_vectors)

    asdict = msgspec.structs.asdict
    manifest = ClassicManifest(
        preset=preset,
        own_parts=own.names,
        convention=text.convention,
        architecture=model,
        feature_shape=sight.shape if sight else (),
        preprocessing=sight.preprocessing if sight else None,
        training={"recipe": recipe, **asdict(material), **asdict(schedule)},
        data_fingerprint=content_key("".join(fingerprints).encode()),
    )
    if earlier and earlier.data_fingerprint != manifest.data_fingerprint:
        raise VqaError(
            f"{folder.path} was trained on other questions, answers, images or starting weights. "
            "Give the same data, or start again with --overwrite."
        )
    if earlier and earlier.finished:
        return

    task = ClassicTask(network, corpus, sight)
    with folder.claimed(manifest):
        if processes.is_first():
            vocabularies = Vocabularies(text.words.entries, text.answers.entries)
            write_json(folder.path / VOCABULARIES, vocabularies)
            for name, (tensors, notes) in sight.files.items() if sight else ():
                write_tensors(folder.path / name, tensors, notes)
        history = fit(task, schedule, folder, device, dtype)
        if not processes.is_first():
            return
        task.calibrate()
        with torch.no_grad():
            manifest.scores = {key: s for key, s in task.validate().items() if key != "loss"}
        write_tensors(folder.path / WEIGHTS, task.state_dict())
        folder.finish(
            manifest, model_card(manifest, corpus, len(history), schedule.best(history) + 1)
        )


def _use_word_vectors(network: Network, vectors: Tensor, *, learn: bool) -> None:
    tables = [part.table for part in network.encoder.modules() if isinstance(part, Words)]
    if not tables:
        raise VqaError("word_vectors is for the built-in encoders. Load them in your own.")
    for table in tables:
        table.weight = torch.nn.Parameter(vectors.clone(), requires_grad=learn)

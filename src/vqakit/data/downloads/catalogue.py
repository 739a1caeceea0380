"""What can be downloaded, from where, and how to tell that it arrived whole."""

from dataclasses import dataclass

_MPI = "http://datasets.d2.mpi-inf.mpg.de"
_GITHUB = "https://raw.githubusercontent.com"
_TUTORIAL = f"{_GITHUB}/mateuszmalinowski/visual_turing_test-tutorial/69aace8/data/daquar"
_REDUCED = f"{_GITHUB}/jayantk/lsp/5eb2e41/data/daquar/reduced"
_VQA = "https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa"
_FEATURES = f"{_MPI}/mateusz16visual_features"


@dataclass(frozen=True)
class Contents:
    """The files wanted from an archive. They go into one folder, wherever it keeps them."""

    pattern: str
    folder: str = ""
    at_least: int = 1


@dataclass(frozen=True)
class Item:
    """One published file."""

    #: Tried in turn. Each may have a file name of its own.
    addresses: tuple[str, ...]
    #: None if it is not an archive.
    contents: Contents | None = None
    size: int | None = None
    sha256: str | None = None
    #: None if every split needs it.
    split: str | None = None
    is_pictures: bool = False
    #: Keeps files of one name apart.
    subfolder: str = ""

    def local_name(self, address: str) -> str:
        """Its path within the download's folder, and within a mirror."""
        return f"{self.subfolder}/{address.rpartition('/')[2]}".lstrip("/")


# The split, address, size and SHA-256 of the copies that the readers are tested on.
_DAQUAR_TEXTS = (
    (
        "train",
        f"{_TUTORIAL}/qa.894.raw.train.format_triple",
        376_483,
        "a34688ec55e9301473c7ad1e40fc815c0cd1ba9111d2957adab0a3ff3b79d863",
    ),
    (
        "test",
        f"{_TUTORIAL}/qa.894.raw.test.format_triple",
        311_863,
        "37c13d5619b082c3803ca02ff4f148d20fa08eaf1358cefa35c5efa1f7756230",
    ),
    (
        "reduced-train",
        f"{_REDUCED}/qa.37.raw.train.txt",
        227_850,
        "111a83d1cfd8d530682337ccb5fbfb9528bec999c05b4c1e5c50e9cc7d12d765",
    ),
    (
        "reduced-test",
        f"{_REDUCED}/qa.37.raw.reduced.test.txt",
        17_715,
        "631be2d1be007af6dac9619ace0bdde1ba0c447f6ce4f9e459eaa71c00de1235",
    ),
)
# The picture count, and the size and SHA-256 that TensorFlow Datasets records.
_COCO = {
    "train2014": (
        82_783,
        13_510_573_713,
        "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775",
    ),
    "val2014": (
        40_504,
        6_645_013_297,
        "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0",
    ),
    "test2015": (
        81_434,
        13_270_587_935,
        "1a2aa896b81140a850a78fa8bff07d455698d2abf364ff05721763458a8101ca",
    ),
}


def _daquar() -> list[Item]:
    texts = [Item((url,), None, size, sha256, split) for split, url, size, sha256 in _DAQUAR_TEXTS]
    archives = (
        f"{_MPI}/mateusz16language_vision_tutorial/nyu_depth-images.zip",
        f"{_MPI}/mateusz14visual-turing/nyu_depth_images.tar",
    )
    return [*texts, Item(archives, Contents("image[0-9]*.*", "images", 1449), is_pictures=True)]


def _vqa(prefix: str) -> list[Item]:
    texts, pictures = [], []
    for split, (count, size, sha256) in _COCO.items():
        part = split[:-4]
        # v1 has OpenEnded and MultipleChoice questions; the test archive also holds test-dev.
        kinds = {"Questions": f"{prefix}[OM]*_mscoco_{part}*_questions.json"}
        if part != "test":
            kinds["Annotations"] = f"{prefix}mscoco_{split}_annotations.json"
        for kind, pattern in kinds.items():
            address = f"{_VQA}/{prefix}{kind}_{part.title()}_mscoco.zip"
            texts.append(Item((address,), Contents(pattern), split=split))
        address = f"http://images.cocodataset.org/zips/{split}.zip"
        contents = Contents(f"COCO_{split}_*.jpg", split, count)
        pictures.append(Item((address,), contents, size, sha256, split, is_pictures=True))
    return texts + pictures


def _features(place: str, network: str, split: str = "") -> Item:
    contents = Contents("blobs.*.npy", f"{split}/{network}".lstrip("/"))
    address = f"{_FEATURES}/{place}/{network}.zip"
    return Item((address,), contents, split=split or None, subfolder=split)


CATALOGUE: dict[str, list[Item]] = {
    "daquar": _daquar(),
    "vqa1": _vqa(""),
    "vqa2": _vqa("v2_"),
    "glove": [
        Item(
            ("https://nlp.stanford.edu/data/glove.6B.zip",),
            Contents("glove.6B.*d.txt", at_least=4),
            size=862_182_613,
        )
    ],
    "daquar-features": [_features("daquar", network) for network in ("fb_resnet", "googlenet")],
    "vqa-features": [
        _features(f"vqa/{split}", network, split)
        for split in ("train2014", "val2014")
        for network in ("fb_resnet", "vgg_net")
    ],
}

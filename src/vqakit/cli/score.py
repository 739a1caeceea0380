"""`vqa score`."""


def score() -> None:
    raise NotImplementedError

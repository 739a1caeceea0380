"""`vqa evaluate`."""


def evaluate() -> None:
    raise NotImplementedError

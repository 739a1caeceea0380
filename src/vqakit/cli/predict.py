"""`vqa predict`."""


def predict() -> None:
    raise NotImplementedError

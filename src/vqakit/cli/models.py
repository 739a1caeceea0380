"""`vqa models`."""


def models() -> None:
    raise NotImplementedError

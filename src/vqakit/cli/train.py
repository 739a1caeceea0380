"""`vqa train`."""


def train() -> None:
    raise NotImplementedError

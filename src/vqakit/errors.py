"""The one exception that bad input raises."""


class VqaError(Exception):
    """Something the user can put right. The message says what, and how."""

"""The server's own limits. Those on a question or a picture are the same as everywhere."""

MAX_BODY_BYTES = 32 << 20
MAX_QUESTIONS = 64
MAX_CHOICES = 1000
#: Questions times the characters in all choices, which is what scoring them costs.
MAX_CHOICE_WORK = 100_000
MAX_SILENT_SECONDS = 30
#: Of all the requests in hand together.
MAX_QUEUED_BYTES = 512 << 20

#: Defaults.
QUEUE = 128
CACHED_IMAGES = 16

"""The one error that users are meant to read."""


class InputError(ValueError):
    """An unusable input or a wrong call. The message names the file, the cause and the remedy."""

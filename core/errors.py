"""The one exception that users are meant to read."""


class KparError(ValueError):
    """A problem with what was asked or given. Its message is one line that names the cause."""

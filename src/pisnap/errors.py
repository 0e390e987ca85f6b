"""The failures a user can cause, each with the exit code the command line gives it."""


class PisnapError(Exception):
    """A failure whose message is fit to show as it is.

    The message is the `cause` and then any `hint` at an option, which the browser view leaves out.
    """

    exit_code = 1

    def __init__(self, cause: str = "", *, hint: str = "") -> None:
        super().__init__(cause + hint)
        self.cause = cause


class UsageError(PisnapError):
    """Options or configuration that make no sense."""

    exit_code = 2


class FileError(PisnapError):
    """No logs were found, or a file could not be read or written."""

    exit_code = 3


class NoLogs(FileError):
    """No log was found in any of the places that were searched."""


def reason(error: OSError) -> str:
    """The system's words for a failed file operation, without number or path."""
    return error.strerror or type(error).__name__

"""The errors that users meet. A message leads with the file, then the cause and the remedy."""


class IblrenderError(Exception):
    """Base of every error that iblrender raises on purpose."""

    exit_code = 2


class InputError(IblrenderError, ValueError):
    """A file, an array or an option cannot be used."""


class RendererError(IblrenderError, RuntimeError):
    """The Mitsuba variant that was asked for does not work on this machine."""

    exit_code = 3

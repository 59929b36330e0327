"""Errors whose message is written for the user: one line that names the cause."""


class StudioError(Exception):
    """Something the user can put right. The window and the command line show it as it is."""


class InputError(StudioError, ValueError):
    """An argument or an input file is wrong. Nothing was changed."""


class ProjectError(StudioError):
    """The project file cannot be opened or written. Nothing was changed."""


class EncoderUnavailableError(StudioError):
    """An encoder's weights are not on this machine and cannot be fetched."""


class WeightsMissingError(StudioError):
    """A meta-trained method has no weights for the chosen encoder."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work. What was committed stays."""


def first_line(error: BaseException) -> str:
    """The start of a library's message, to quote inside one of ours."""
    sentence = str(error).strip().partition("\n")[0].partition(". ")[0]
    return sentence.rstrip(".") or type(error).__name__

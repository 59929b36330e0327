"""Imports transformers when it is needed, without its warnings and progress bars."""

from typing import Any


def quiet_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers

"""The project that a command adds images to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewshot_studio.encoders import DEFAULT_ENCODER
from fewshot_studio.errors import InputError, StudioError
from fewshot_studio.project import Project


@contextmanager
def working_in(
    path: Path, encoder: str | None, method: str | None, adds: bool = True, backups: bool = True
) -> Iterator[Project]:
    """It is switched to `encoder` and `method`. If the command `adds` images, it may be new."""
    if adds and not path.exists():
        Project.create(
            path, encoder or DEFAULT_ENCODER, method or "auto", keep_backups=False
        ).close()
    with Project.open(path, keep_backups=backups) as project:
        if adds and project.encoder is None:
            raise InputError(f"{path} holds your own vectors, so it cannot read new images.")
        before = project.encoder, project.method
        if encoder or method:
            project.set_model(encoder, method)
        try:
            yield project
        except StudioError:
            if project.encoder != before[0] and not project.embedder.embedded().any():
                project.set_model(*before)  # The new encoder did not work.
            raise

"""`fewshot-studio whats-new`."""

from fewshot_studio.cli.arguments import ProjectFile
from fewshot_studio.cli.console import note, note_skipped, showing_progress
from fewshot_studio.project import Project


def whats_new(project: ProjectFile) -> None:
    """Take in the images that are new in the project's folders, and say what they seem to be."""
    with Project.open(project) as opened, showing_progress() as progress:
        news = opened.collection.whats_new(progress)
    note_skipped(news.skipped)
    note(news.summary())

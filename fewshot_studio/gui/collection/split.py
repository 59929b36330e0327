"""Asks for a class's division, then for a name for each part."""

from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Class
from fewshot_studio.tasks import collection as tasks


def split_class(workspace: Workspace, chosen: Class) -> None:
    job = Job(LIVE, tasks.split, (chosen,), title="Dividing the class")
    job.on_done = lambda asking: workspace.ask(asking, "Split a class")
    job.on_failure = lambda failure: workspace.session.said.emit(failure.message)
    workspace.session.jobs.start(job)

"""Says what is new, once new images have their suggestions."""

from functools import partial

from PySide6.QtCore import QObject

from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.collection.news import News
from fewshot_studio.project.views.browse import View
from fewshot_studio.tasks import collection as tasks
from fewshot_studio.tasks.library import rescan

_TOPIC = "new images"
_VIDEOS = "videos told"


class NextCard(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._session = workspace, workspace.session
        self._by_id = workspace.session.by_id
        self._told_until = self._session.catalog.size
        workspace.intake.finished.connect(self._ask)

    def _ask(self) -> None:
        if self._workspace.intake.is_busy or self._session.jobs.has(rescan):
            return
        first, size = self._by_id.first_new(), self._session.catalog.size
        # The images that a project starts with are no news.
        is_news = 1 < self._told_until <= first
        self._told_until = size
        if is_news or self._by_id.skipped_count():
            job = Job(LIVE, tasks.whats_new, (first if is_news else size,), on_done=self._tell)
            self._session.jobs.start(job)

    def _tell(self, news: News) -> None:
        if has_more_videos := news.videos > self._by_id.recall(_VIDEOS, 0):
            self._by_id.remember({_VIDEOS: news.videos})
        offers = {"Show them": self._show} if news.images else {}
        if news.videos:
            offers["List the videos"] = partial(self._workspace.run, "project.skipped")
        if news.images or has_more_videos:
            self._session.notices.show(_TOPIC, news.summary(), offers)

    def _show(self) -> None:
        self._workspace.ask(View(search="is:new"))


def install(workspace: Workspace) -> None:
    NextCard(workspace)

"""Plugs the Train tab, its commands and its notices into the window."""

from collections.abc import Callable
from functools import partial

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.train.model import ALLOWING, RunsModel, State
from fewshot_studio.gui.train.offers import Offers
from fewshot_studio.gui.train.tab import TrainTab
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.training.runs import Run
from fewshot_studio.training.recipe import Goal

TRAIN = "Train"
_TOPIC = "training"


def install(workspace: Workspace) -> None:
    session = workspace.session
    model = RunsModel(session)

    def set_up(goal: Goal, method: str = "") -> None:
        workspace.show_tab(TRAIN).setup.preset(goal, method)
        model.choose(None)

    def show(run: Run) -> None:
        workspace.show_tab(TRAIN)
        model.choose(run.number)

    def resume(runs: list[Run]) -> None:
        for run in runs:
            if run.number in model.runs:
                model.resume(run)
        show(runs[0])

    def report(number: int) -> None:
        run = model.runs[number]
        if workspace.pages.title == TRAIN and model.chosen == run:
            return
        offers = {"Show": partial(show, run)}
        if model.state(run) is State.ADOPTED:
            offers["Go back"] = partial(model.go_back, run)
        session.notices.show(_TOPIC, _news(model, run), offers, is_news=True)

    def confirm_deletion(run: Run) -> None:
        session.project.training.check_unused(run)
        question = f"Delete training run {run.number} and what it has learnt? Labels are kept."
        dialogs.confirm(workspace, question, "Delete", partial(model.delete, run))

    def on_run(id_: str, text: str, action: Callable[[Run], object]) -> None:
        """Acts on the chosen run if its state allows it, or else on the newest whose state does."""

        def target() -> Run | None:
            if not model.runs:
                model.reload()
            runs = [model.chosen, *reversed(model.runs.values())]
            return next((run for run in runs if run and model.state(run) in ALLOWING[id_]), None)

        add = workspace.section("Model", 6, enabled=target)
        add(id_, text, lambda: (run := target()) and action(run))

    workspace.add_tab(TRAIN, partial(TrainTab, workspace, model), wide=True)
    add = workspace.section("Model", 5)
    add("train.fine_tune", "Fine-tune the encoder…", partial(set_up, "fine-tune"))
    add("train.encoder", "Meta-train the encoder…", partial(set_up, "meta-train encoder"))
    add("train.method", "Meta-train a method…", partial(set_up, "meta-train method"))
    on_run("train.cancel", "Cancel training", model.cancel)
    on_run("train.resume", "Resume training", model.resume)
    on_run("train.adopt", "Adopt what was trained", model.adopt)
    on_run("train.go_back", "Go back to before training", model.go_back)
    on_run("train.delete", "Delete training run…", confirm_deletion)
    session.wants_training.connect(partial(set_up, "meta-train method"))
    model.ended.connect(report)
    Offers(workspace, model)
    if runs := model.interrupted():
        text = f"Training run {runs[0].number} was interrupted. It can carry on where it stopped."
        session.notices.show(_TOPIC, text, {"Resume": partial(resume, runs)})
    model.changed.connect(lambda: session.notices.hide(_TOPIC) if model.jobs else None)


def _news(model: RunsModel, run: Run) -> str:
    if (failure := model.failures.get(run.number)) or not (outcome := run.outcome):
        return f"Training run {run.number} failed: {failure}"
    if not run.challenges:
        scores = f"{outcome.before:.0%} right before, {outcome.after:.0%} after"
        return f"Training run {run.number} has finished: {scores}."
    before, after = (round(share * outcome.images) for share in (outcome.before, outcome.after))
    scores = f"It got {after} of {outcome.images} held-out labels right, against {before} before."
    if model.state(run) is State.ADOPTED:
        return f"The studio now uses the fine-tuned encoder. {scores}"
    return f"Fine-tuning has finished, and nothing was changed. {scores}"

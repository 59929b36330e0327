"""The kinds of question that the Review menu offers."""

from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.questions.look_alikes import LookAlikes
from fewshot_studio.labelling.questions.mistakes import LikelyMistakes
from fewshot_studio.labelling.questions.unverified import Unverified
from fewshot_studio.project.views.browse import View


def install(workspace: Workspace) -> None:
    def has_unverified() -> object:
        return workspace.session.catalog.unverified.any()

    add = workspace.add_question
    add("ask.browse", 0, "Browse and sort", View())
    add("ask.look_alikes", 1, "Look-alikes", LookAlikes())
    add("ask.new_classes", 1, "Possible new classes", LookAlikes("novel"))
    add("ask.duplicates", 1, "Near-duplicates", LookAlikes("duplicates"))
    add("ask.mistakes", 2, "Likely mistakes", LikelyMistakes(), "Ctrl+M")
    add("ask.unverified", 2, "Unverified labels", Unverified(), enabled=has_unverified)

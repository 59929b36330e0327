"""The page on which several methods answer the same episode."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QSpinBox, QStackedWidget, QWidget

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.lab.comparison import FEWEST_METHODS, MOST_METHODS, Comparison
from fewshot_studio.gui.lab.images import Images, ImagesBox
from fewshot_studio.gui.lab.parts import Message, scrolling
from fewshot_studio.gui.lab.tiles import Tile, Tiles
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import (
    STRETCH,
    ElidedLabel,
    box,
    button,
    column,
    label,
    menu_text,
    row,
    styled,
    tooltip,
)
from fewshot_studio.methods import METHODS
from fewshot_studio.wording import counted


class Pane(QWidget):
    """One method's predictions, by true class, and its explanation of one of them."""

    def __init__(self, comparison: Comparison, place: int) -> None:
        super().__init__()
        self._comparison, self._place = comparison, place
        self.method = QComboBox(maxVisibleItems=len(METHODS))
        self.method.setAccessibleName(f"Method {place + 1}")
        self.method.textActivated.connect(self._become)
        self._close = button("✕", partial(self._become, ""), "link", "Remove this method")
        self._close.setAccessibleName("Remove this method")
        self.score, self._time = label(role="heading"), label(role="muted")
        self._time.setToolTip(tooltip("To learn from the examples and answer every image"))
        self.predictions = Tiles("Predictions, a row for each true class", comparison.picture, 34)
        self.predictions.chosen.connect(lambda place, _: comparison.explain(place))
        self.verdict, self.explanation = ElidedLabel("heading"), ExplanationView()
        top = row(self.method, self._close, gap=2)
        top.setStretch(0, 1)
        figures = row(self.score, STRETCH, self._time)
        parts = column(
            top, figures, self.predictions, 2, self.verdict, self.explanation, STRETCH,
            margin=12, gap=5,
        )  # fmt: skip
        styled(self, parts, "card")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def draw(self, choices: list[str]) -> None:
        comparison, episode = self._comparison, self._comparison.episode
        assert episode
        name, classes = comparison.methods[self._place], comparison.classes
        if choices != [self.method.itemText(each) for each in range(self.method.count())]:
            self.method.clear()
            self.method.addItems(choices)
        self.method.setCurrentText(name)
        self.method.setToolTip(tooltip(METHODS[name].description))
        self._close.setVisible(len(comparison.methods) > FEWEST_METHODS)
        answer, story = comparison.answers.get(name), comparison.story(name)
        predicted = answer.predicted if answer else episode.truth
        wrong = predicted != episode.truth
        tiles = [
            Tile(place, image, classes[predicted[place]] if wrong[place] else None)
            for place, image in enumerate(episode.query.tolist())
        ]
        rows = [
            (shown, [tiles[place] for place in np.flatnonzero(episode.truth == number)])
            for number, shown in enumerate(classes)
        ]
        self.predictions.show_rows(rows, comparison.explained)
        self.predictions.setEnabled(answer is not None)
        self.score.setText(f"{1 - wrong.mean():.0%} right" if answer else "Working…")
        milliseconds = 1000 * answer.seconds if answer else 0
        self._time.setText(
            f"{(~wrong).sum()}/{len(wrong)} in {milliseconds:.1f} ms" if answer else ""
        )
        for part in (self.verdict, self.explanation):
            part.setVisible(story is not None)
        if story:
            best = story.likeliest[0]
            mark = "✓" if best == episode.truth[episode.query == story.image][0] else "✗"
            sure = painting.percent(story.explanation.probabilities[best])
            self.verdict.setText(f"{mark} {classes[best].name}, {sure} sure")
            self.explanation.tell(story)

    def _become(self, name: str) -> None:
        methods = list(self._comparison.methods)
        methods[self._place] = name
        self._comparison.set_methods([each for each in methods if each])


class SideBySide(QWidget):
    def __init__(self, session: Session, images: Images) -> None:
        super().__init__()
        self._images = images
        self.comparison = comparison = Comparison(session, images, self)
        self.ways, self.shots = self._count("Ways", 2, 10), self._count("Shots", 1, 20)
        self.ways.setValue(comparison.ways)
        self.shots.setValue(comparison.shots)
        for count in (self.ways, self.shots):
            count.valueChanged.connect(
                lambda _: comparison.resize(self.ways.value(), self.shots.value())
            )
        self._add = button("Add a method", comparison.add_method)
        self._remark = ElidedLabel("muted")
        again = button("New episode", comparison.draw)
        controls = row(
            label("Images", "muted"), ImagesBox(images), 6, label("Ways", "muted"), self.ways,
            label("Shots", "muted"), self.shots, 6, again, self._add,
            margin=(12, 7),
        )  # fmt: skip
        controls.insertWidget(controls.count() - 1, self._remark, 1)

        self.examples = Tiles("Examples", comparison.picture, 34, titled=True)
        self.examples.chosen.connect(self._offer_changes)
        self.disputed = Tiles("Images on which the methods disagree", comparison.picture, 34)
        self.disputed.chosen.connect(lambda place, _: comparison.explain(place))
        self._dispute = label(role="section")
        side = column(
            label("Examples", "section"), label("Click one to swap it or mislabel it.", "muted"),
            self.examples, 4, self._dispute, self.disputed, STRETCH, margin=12, gap=4,
        )  # fmt: skip
        left = scrolling(side, "The episode", "panel")
        left.setFixedWidth(262)
        self.panes = [Pane(comparison, place) for place in range(MOST_METHODS)]
        panes = scrolling(row(*self.panes, margin=10, gap=10), "The methods' answers")
        self.figure = panes.widget()
        self._message, self._stack = Message(), QStackedWidget()
        self._stack.addWidget(self._message)
        self._stack.addWidget(box(row(left, panes, gap=0)))
        self.setLayout(column(box(controls, "bar"), self._stack, gap=0))
        comparison.changed.connect(self._draw)
        comparison.start_again()

    def _count(self, name: str, least: int, most: int) -> QSpinBox:
        count = QSpinBox(minimum=least, maximum=most)
        count.setKeyboardTracking(False)
        count.setAccessibleName(name)
        count.setToolTip(tooltip("Classes" if name == "Ways" else "Examples of each class"))
        return count

    def _draw(self) -> None:
        comparison, outline = self.comparison, self._images.outline
        episode, problem = comparison.episode, self._images.problem or comparison.problem
        self._add.setEnabled(episode is not None and len(comparison.methods) < MOST_METHODS)
        self._stack.setCurrentIndex(int(episode is not None and not problem))
        self._remark.clear()
        if problem:
            self._message.say("There is nothing to compare", f"{problem}\nChoose images again.")
        elif episode is None or outline is None:
            self._message.say("Reading the images…")
        else:
            skipped = f"{counted(outline.skipped, 'unreadable file')} skipped. " * bool(
                outline.skipped
            )
            self._remark.setText(
                f"  {skipped}Rows are true classes. A framed image shows a wrong answer."
            )
            self._draw_episode()
            for place, pane in enumerate(self.panes):
                pane.setVisible(place < len(comparison.methods))
                if place < len(comparison.methods):
                    pane.draw(outline.methods)

    def _draw_episode(self) -> None:
        comparison, episode = self.comparison, self.comparison.episode
        assert episode
        rows = []
        for number, shown in enumerate(comparison.classes):
            tiles = [
                Tile(p, int(episode.support[p]), shown if comparison.is_mislabelled(p) else None)
                for p in np.flatnonzero(episode.classes == number).tolist()
            ]
            plus = [Tile(-1 - number, None)] if len(comparison.spare(number)) else []
            rows.append((shown, tiles + plus))
        self.examples.show_rows(rows)
        disputed = [Tile(place, int(episode.query[place])) for place in comparison.disagreements]
        self.disputed.show_rows([(None, disputed)], comparison.explained)
        words = f"They disagree on {len(disputed)}" if disputed else "They agree on every image"
        self._dispute.setText(words if comparison.answers else "")

    def _offer_changes(self, place: int, point: QPoint) -> None:
        comparison, episode = self.comparison, self.comparison.episode
        assert episode
        if place < 0:
            comparison.add_example(-1 - place)
            return
        own = int(episode.classes[place])
        can_go = bool((episode.classes == own).sum() > 1)
        changes = [
            (
                "Swap for another",
                partial(comparison.swap_example, place),
                len(comparison.spare(own)),
            ),
            ("Remove", partial(comparison.remove_example, place), can_go),
            *(
                (
                    f"Label as {shown.name[:40]}",
                    partial(comparison.relabel_example, place, n),
                    can_go,
                )
                for n, shown in enumerate(comparison.classes)
                if n != own
            ),
        ]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text, change, is_possible in changes:
            menu.addAction(menu_text(text), change).setEnabled(bool(is_possible))
        menu.insertSeparator(menu.actions()[2])
        menu.popup(point)

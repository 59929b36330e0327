"""The page on which several methods answer the same episode."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QSpinBox, QWidget

from fewshot_studio.gui.controls import choice, context_menu, control, offer
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.lab.comparison import FEWEST_METHODS, MOST_METHODS, Comparison
from fewshot_studio.gui.lab.images import Images, images_box
from fewshot_studio.gui.lab.tiles import Tile, Tiles
from fewshot_studio.gui.layouts import (
    STRETCH,
    Message,
    Wide,
    box,
    column,
    row,
    scrolling,
    stack,
    styled,
)
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, button, label, menu_text, tooltip
from fewshot_studio.lab.gallery import FLATTERED, SCRAMBLING
from fewshot_studio.lab.prepared import PREPARED
from fewshot_studio.methods import METHODS
from fewshot_studio.wording import counted, percent


class Pane(QWidget):
    """One method's predictions, by true class, and its explanation of one of them."""

    def __init__(self, comparison: Comparison, place: int) -> None:
        super().__init__()
        self._comparison, self._place = comparison, place
        self.method = choice(f"Method {place + 1}")
        self.method.textActivated.connect(self._become)
        self._close = button("✕", partial(self._become, ""), "link", "Remove this method")
        self._close.setAccessibleName("Remove this method")
        self.score, self._time = label(role="heading"), label(role="muted")
        self._time.setToolTip(tooltip("To learn from the examples and answer every image"))
        self.predictions = Tiles("Predictions, a row for each true class", comparison.picture, 32)
        self.predictions.picked.connect(lambda place, _: comparison.explain(place))
        self.predictions.setToolTip(tooltip("Rows are true classes. A frame marks a wrong answer."))
        self.verdict = ElidedLabel("heading", keeps_end=True)
        self.explanation = ExplanationView(comparison.picture)
        top = row(Wide(self.method), self._close, gap=2)
        parts = column(
            top, row(self.score, STRETCH, self._time), self.predictions, self.verdict,
            self.explanation, STRETCH, margin=(12, 10), gap=4,
        )  # fmt: skip
        styled(self, parts, "card")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def draw(self, choices: list[str]) -> None:
        comparison, episode = self._comparison, self._comparison.shown
        name, classes = comparison.methods[self._place], comparison.classes
        offer(self.method, choices, name)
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
        right = f"{(~wrong).sum()}/{len(wrong)}"
        self._time.setText(f"{right} in {1000 * answer.seconds:.1f} ms" if answer else "")
        for part in (self.verdict, self.explanation):
            part.setVisible(story is not None)
        if story:
            best = story.likeliest[0]
            mark = "✓" if best == episode.truth[episode.query == story.image][0] else "✗"
            sure = percent(story.explanation.probabilities[best])
            self.verdict.setText(f"{mark} {classes[best].name}, {sure} sure")
            if story is not self.explanation.story:
                self.explanation.tell(story)
            self.explanation.update()  # Thumbnails may have come.

    def _become(self, name: str) -> None:
        methods = list(self._comparison.methods)
        methods[self._place] = name
        self._comparison.set_methods([each for each in methods if each])


class SideBySide(QWidget):
    def __init__(self, session: Session, images: Images) -> None:
        super().__init__()
        self._images = images
        self.comparison = comparison = Comparison(session, images, self)
        self.ways = _count("Ways", "Classes", 2, 10)
        self.shots = _count("Shots", "Examples of each class", 1, 50)
        for count in (self.ways, self.shots):
            count.valueChanged.connect(
                lambda _: comparison.resize(self.ways.value(), self.shots.value())
            )
        self.unlabelled = _count("Unlabelled", "Of each class, for gnn and imp", 0, 20)
        self.unlabelled.valueChanged.connect(comparison.set_unlabelled)
        self.scrambled = control(QCheckBox, "Scrambled", SCRAMBLING, text="Scrambled")
        self.scrambled.clicked.connect(comparison.set_scrambled)
        self._add = button("Add a method", comparison.add_method)
        controls = row(
            label("Images", "muted"), images_box(images), 4, label("Ways", "muted"), self.ways,
            label("Shots", "muted"), self.shots, label("Unlabelled", "muted"), self.unlabelled, 4,
            self.scrambled, 4, button("New episode", comparison.draw), STRETCH, self._add,
            margin=(12, 7),
        )  # fmt: skip
        self._prepared = {
            title: button(title, partial(comparison.open_prepared, title), "link", each.property)
            for title, each in PREPARED.items()
        }
        for each in self._prepared.values():
            each.setCheckable(True)
            each.setStyleSheet(":checked { font-weight: 600; }")

        self.examples = Tiles("Examples", comparison.picture, 34, titled=True)
        self.examples.picked.connect(self._offer_changes)
        self.disputed = Tiles("Images on which the methods disagree", comparison.picture, 34)
        self.disputed.picked.connect(lambda place, _: comparison.explain(place))
        self._dispute, self._advice = label(role="section"), label(role="muted", wrap=True)
        self._episode_part = box(
            column(
                self._dispute, self.disputed, 4, label("Examples", "section"), self._advice,
                self.examples, gap=4,
            )
        )  # fmt: skip
        side = column(
            label("Where methods fail", "section"), column(*self._prepared.values(), gap=0), 4,
            self._episode_part, STRETCH, margin=12, gap=4,
        )  # fmt: skip
        left = scrolling(side, "The episode", "panel")
        left.setFixedWidth(262)
        self.lesson, self.finding = label(wrap=True), label(wrap=True)
        self.lesson.setStyleSheet("font-weight: 600")
        self._banner = box(column(self.lesson, self.finding, margin=(14, 6), gap=1), "banner")
        self.panes = [Pane(comparison, place) for place in range(MOST_METHODS)]
        panes = scrolling(row(*self.panes, margin=10, gap=10), "The methods' answers")
        self._message = Message(margin=(160, 24))
        self._stack = stack(box(self._message), panes)
        self.figure = panes.widget()
        body = row(left, column(self._banner, self._stack, gap=0), gap=0)
        self.setLayout(column(box(controls, "bar"), body, gap=0))
        comparison.changed.connect(self._draw)
        comparison.start_again()

    def _draw(self) -> None:
        comparison, outline = self.comparison, self._images.outline
        episode, problem = comparison.episode, self._images.problem or comparison.problem
        self._draw_controls()
        self._stack.setCurrentIndex(int(episode is not None and not problem))
        self._episode_part.setVisible(episode is not None and not problem)
        if problem:
            self._message.say("There is nothing to compare", f"{problem}\nChoose images again.")
        elif episode is None or outline is None:
            self._message.say("Measuring both methods…" if outline else "Reading the images…")
        else:
            skipped = f" {counted(outline.skipped, 'unreadable file')} skipped."
            too_few = " Some classes have too few images for that many shots."
            self._advice.setText(
                "Click one to swap it or mislabel it."
                + too_few * comparison.lacks_shots
                + skipped * bool(outline.skipped)
                + f" {FLATTERED}" * outline.is_flattered
            )
            self._draw_episode()
            for place, pane in enumerate(self.panes):
                pane.setVisible(place < len(comparison.methods))
                if place < len(comparison.methods):
                    pane.draw(outline.methods)

    def _draw_controls(self) -> None:
        comparison, outline = self.comparison, self._images.outline
        values = comparison.ways, comparison.shots, comparison.unlabelled
        for count, value in zip((self.ways, self.shots, self.unlabelled), values, strict=True):
            with QSignalBlocker(count):
                count.setValue(value)
        self.scrambled.setChecked(comparison.scrambled)
        self.scrambled.setEnabled(bool(outline and outline.can_scramble))
        self._add.setEnabled(bool(comparison.episode) and len(comparison.methods) < MOST_METHODS)
        for title, each in self._prepared.items():
            each.setChecked(title == comparison.prepared)
        self._banner.setVisible(comparison.trial is not None)
        if trial := comparison.trial:
            prepared = PREPARED[trial.title]
            self.lesson.setText(f"{prepared.property}: {prepared.why}")
            is_as_drawn = comparison.episode is trial.episode
            is_as_drawn &= comparison.scrambled == prepared.scrambled
            is_as_drawn &= {prepared.fails, prepared.holds} <= set(comparison.methods)
            shown = "Below is a typical draw" + ("." if is_as_drawn else ", with your changes.")
            self.finding.setText(f"{trial.finding} {shown}")

    def _draw_episode(self) -> None:
        comparison, episode = self.comparison, self.comparison.shown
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
        comparison, episode = self.comparison, self.comparison.shown
        if place < 0:
            comparison.add_example(-1 - place)
            return
        own = int(episode.classes[place])
        can_go = bool((episode.classes == own).sum() > 1)
        menu = context_menu(self)
        swap = menu.addAction("Swap for another", partial(comparison.swap_example, place))
        swap.setEnabled(len(comparison.spare(own)) > 0)
        menu.addAction("Remove", partial(comparison.remove_example, place)).setEnabled(can_go)
        menu.addSeparator()
        for number, shown in enumerate(comparison.classes):
            if number != own:
                relabel = partial(comparison.relabel_example, place, number)
                menu.addAction(menu_text(f"Label as {shown.name[:80]}"), relabel).setEnabled(can_go)
        if not can_go:
            menu.addSeparator()
            menu.addAction("A class keeps its last example: add one with + first").setEnabled(False)
        menu.popup(point)


def _count(name: str, tip: str, least: int, most: int) -> QSpinBox:
    return control(QSpinBox, name, tip, minimum=least, maximum=most, keyboardTracking=False)

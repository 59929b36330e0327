"""The dialog that says how right the table must be."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from fewshot_studio.gui.classes.picker import matches
from fewshot_studio.gui.controls import DecimalBox, control
from fewshot_studio.gui.dialogs import Form
from fewshot_studio.gui.finish.model import Finish
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.labelling.audit import Terms

_TICKED = Qt.CheckState.Checked
_HOW = (
    "The studio asks until its blind checks prove this of the whole table. Any checks that you "
    "have made still count."
)


class TermsDialog(Form):
    def __init__(self, parent: QWidget, finish: Finish) -> None:
        super().__init__(parent, "How right must the table be?", "Go on", self._go_on)
        self._finish, terms = finish, finish.terms
        self.max_error = _share("Wrong images, at most", 0.1, 50, terms.max_error)
        self.confidence = _share("With a confidence of", 50, 99.9, terms.confidence)
        self.most_missed = control(
            QSpinBox, "Missed images of each class ticked, at most", maximum=10**6
        )
        self.most_missed.setValue(min(terms.missed.values(), default=10))
        self.classes = control(
            QListWidget, "Classes whose misses are limited", maximumHeight=130, spacing=3
        )
        self._items = {}
        for each in matches(finish.session.catalog.classes.values(), ""):
            self._items[each.id] = item = QListWidgetItem(each.name, self.classes)
            item.setCheckState(_TICKED if each.id in terms.missed else Qt.CheckState.Unchecked)

        form = QGridLayout()
        for place, field in enumerate((self.max_error, self.confidence, self.most_missed)):
            form.addWidget(label(field.accessibleName()), place, 0)
            form.addWidget(field, place, 1)
        form.addWidget(self.classes, 3, 0, 1, 2)
        if not self._items:
            self.classes.addItem("Your classes will be listed here.")
            self.classes.setEnabled(False)
        stop = button("Stop here", self._stop, tip="Accept the rest, with the bound reached so far")
        stop.setVisible(finish.is_open())
        self.lay_out(label(_HOW, wrap=True), form, aside=stop, gap=14)

    def _go_on(self) -> None:
        shares = (round(each.value() / 100, 4) for each in (self.max_error, self.confidence))
        ticked = (each for each, item in self._items.items() if item.checkState() == _TICKED)
        max_error, confidence = shares
        missed = dict.fromkeys(ticked, self.most_missed.value())
        self._finish.begin(Terms(max_error, confidence, missed=missed))

    def _stop(self) -> None:
        self._finish.stop()
        self.accept()


def _share(name: str, least: float, most: float, value: float) -> DecimalBox:
    field = control(DecimalBox, name, suffix="%", decimals=1, minimum=least, maximum=most)
    field.setValue(100 * value)
    return field

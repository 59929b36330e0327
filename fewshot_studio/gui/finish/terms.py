"""The dialog that says how right the table must be."""

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QGridLayout, QSpinBox, QWidget

from fewshot_studio.gui.classes.picker import matches
from fewshot_studio.gui.controls import choice, control
from fewshot_studio.gui.dialogs import Form
from fewshot_studio.gui.finish.model import Finish
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.labelling.audit import Terms

_HOW = (
    "The studio asks until its blind checks prove this of the whole table. The checks that you "
    "have made still count."
)


class TermsDialog(Form):
    def __init__(self, parent: QWidget, finish: Finish) -> None:
        super().__init__(parent, "How right must the table be?", "Go on", self._go_on)
        self._finish, terms = finish, finish.terms
        self.max_error = _share("Wrong images, at most", 0.1, 50, terms.max_error)
        self.confidence = _share("With a confidence of", 50, 99.9, terms.confidence)
        classes = finish.session.catalog.classes
        self.limits_misses = QCheckBox("Missed images of")
        self.limits_misses.setEnabled(bool(classes))
        names = {each.id: each.name for each in matches(classes.values(), "")}
        self.missed_class = choice("The class whose misses are limited", names, maximumWidth=220)
        self.most_missed = control(QSpinBox, "The most misses", prefix="at most ", maximum=10**6)
        self.most_missed.setValue(10)
        for field in (self.missed_class, self.most_missed):
            field.setEnabled(False)
            self.limits_misses.toggled.connect(field.setEnabled)
        for class_id in terms.missed.keys() & classes.keys():
            self.limits_misses.setChecked(True)
            self.missed_class.setCurrentIndex(self.missed_class.findData(class_id))
            self.most_missed.setValue(terms.missed[class_id])

        form = QGridLayout()
        for place, share in enumerate((self.max_error, self.confidence)):
            form.addWidget(label(share.accessibleName()), place, 0)
            form.addWidget(share, place, 1)
        for place, part in enumerate((self.limits_misses, self.missed_class, self.most_missed)):
            form.addWidget(part, 2, place)
        stop = button("Stop here", self._stop, tip="Accept the rest, with the bound reached so far")
        stop.setVisible(finish.is_open())
        self.lay_out(label(_HOW, wrap=True), form, aside=stop, gap=14)

    def _go_on(self) -> None:
        shares = (round(each.value() / 100, 4) for each in (self.max_error, self.confidence))
        missed = {self.missed_class.currentData(): self.most_missed.value()}
        max_error, confidence = shares
        limited = missed if self.limits_misses.isChecked() else {}
        self._finish.begin(Terms(max_error, confidence, missed=limited))

    def _stop(self) -> None:
        self._finish.stop()
        self.accept()


def _share(name: str, least: float, most: float, value: float) -> QDoubleSpinBox:
    field = control(QDoubleSpinBox, name, suffix="%", decimals=1, minimum=least, maximum=most)
    field.setValue(100 * value)
    return field

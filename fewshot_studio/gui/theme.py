"""Light and dark colours, following the system unless the user chose one."""

from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFontInfo, QPalette
from PySide6.QtWidgets import QApplication

from fewshot_studio.locations import bundled

COLOURS = {
    "canvas": ("#eef0f4", "#14161a"),
    "panel": ("#ffffff", "#1f2228"),
    "field": ("#ffffff", "#17191e"),
    "hover": ("#edf0f5", "#2b2f38"),
    "line": ("#e0e3ea", "#30343d"),
    "border": ("#c9ced8", "#444a56"),
    "text": ("#1b1f27", "#e8eaee"),
    "muted": ("#5b6472", "#a1a9b7"),
    "faint": ("#959daa", "#6b7381"),
    "accent": ("#2f5fe0", "#3f6ff0"),
    "link": ("#2451c9", "#8fb0ff"),
    "selected": ("#e4ecff", "#25335a"),
    "notice": ("#fff4d6", "#453a17"),
    "danger": ("#b3261e", "#ff8a80"),
}
"""Each one's light form and its dark form."""
SCHEMES = ("System", "Light", "Dark")


class Theme(QObject):
    changed = Signal()
    is_dark = False
    _scheme: str | None = None

    def apply(self, scheme: str = "System") -> None:
        if self._scheme is None:
            QApplication.setStyle("Fusion")
            QApplication.styleHints().colorSchemeChanged.connect(self._refresh)
        self._scheme = scheme
        self._refresh()

    def _refresh(self) -> None:
        system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.is_dark = self._scheme == "Dark" or (self._scheme == "System" and system_is_dark)
        colours, resources = {name: colour(name).name() for name in COLOURS}, bundled("resources")
        template = Template((resources / "style.qss").read_text(encoding="utf-8"))
        heading = max(15, round(1.15 * QFontInfo(QApplication.font()).pixelSize()))
        sizes = {"heading": heading, "title": heading + 9}
        style = template.substitute(colours | sizes, resources=resources.as_posix())
        application = QApplication.instance()
        if isinstance(application, QApplication) and application.styleSheet() != style:
            application.setPalette(_palette())
            application.setStyleSheet(style)
            self.changed.emit()


theme = Theme()


def colour(name: str) -> QColor:
    """One of the `COLOURS`, as it is now."""
    return QColor(COLOURS[name][theme.is_dark])


def ink_on(background: QColor) -> QColor:
    """Black or white, whichever reads better."""
    red, green, blue = (part**2.2 for part in background.getRgbF()[:3])  # type: ignore[index]
    return QColor("#111318" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "white")


def _palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(colour("panel"), colour("canvas"))
    for name, roles in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "panel": (role.Base, role.ToolTipBase),
        "hover": (role.AlternateBase,),
        "accent": (role.Highlight, role.Accent),
        "faint": (role.PlaceholderText,),
        "link": (role.Link,),
    }.items():
        for each in roles:
            palette.setColor(each, colour(name))
    palette.setColor(role.HighlightedText, "white")
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour("faint"))
    return palette

"""Light and dark colours, following the system unless the user chose one."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from fewshot_studio.locations import bundled


@dataclass(frozen=True)
class Colours:
    canvas: str
    panel: str
    field: str
    hover: str
    line: str
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    link: str
    selected: str
    notice: str
    danger: str


LIGHT = Colours(
    canvas="#eef0f4", panel="#ffffff", field="#ffffff", hover="#edf0f5", line="#e0e3ea",
    border="#c9ced8", text="#1b1f27", muted="#5b6472", faint="#959daa", accent="#2f5fe0",
    link="#2451c9", selected="#e4ecff", notice="#fff4d6", danger="#b3261e",
)  # fmt: skip
DARK = Colours(
    canvas="#14161a", panel="#1f2228", field="#17191e", hover="#2b2f38", line="#30343d",
    border="#444a56", text="#e8eaee", muted="#a1a9b7", faint="#6b7381", accent="#3f6ff0",
    link="#8fb0ff", selected="#25335a", notice="#453a17", danger="#ff8a80",
)  # fmt: skip
SCHEMES = ("System", "Light", "Dark")


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = LIGHT
        self._scheme: str | None = None

    def apply(self, scheme: str = "System") -> None:
        if self._scheme is None:
            QApplication.setStyle("Fusion")
            QApplication.styleHints().colorSchemeChanged.connect(self._refresh)
        self._scheme = scheme
        self._refresh()

    def _refresh(self) -> None:
        system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = self._scheme == "Dark" or (self._scheme == "System" and system_is_dark)
        self.colours = colours = DARK if is_dark else LIGHT
        resources = bundled("resources")
        style = Template((resources / "style.qss").read_text(encoding="utf-8")).substitute(
            asdict(colours), resources=resources.as_posix()
        )
        application = QApplication.instance()
        if isinstance(application, QApplication) and application.styleSheet() != style:
            application.setPalette(_palette(colours))
            application.setStyleSheet(style)
            self.changed.emit()


theme = Theme()


def colour(name: str) -> QColor:
    """One of the current `Colours`, for painting."""
    return QColor(getattr(theme.colours, name))


def ink_on(background: QColor) -> QColor:
    """Black or white, whichever reads better."""
    red, green, blue = (part**2.2 for part in background.getRgbF()[:3])  # type: ignore[index]
    return QColor("#111318" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "white")


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.panel), QColor(colours.canvas))
    for roles, value in {
        (role.WindowText, role.Text, role.ButtonText, role.ToolTipText): colours.text,
        (role.Base, role.ToolTipBase): colours.panel,
        (role.AlternateBase,): colours.hover,
        (role.Highlight, role.Accent): colours.accent,
        (role.HighlightedText,): "white",
        (role.PlaceholderText,): colours.faint,
        (role.Link,): colours.link,
    }.items():
        for each in roles:
            palette.setColor(each, QColor(value))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return palette

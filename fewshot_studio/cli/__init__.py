"""The command line. Each command parses, calls the API and prints."""

from importlib import import_module

from fewshot_studio.cli import console
from fewshot_studio.errors import StudioError
from fewshot_studio.version import __version__

COMMANDS = (
    "sort", "embed", "import-labels", "export",
    "whats-new", "units", "find", "tag", "note", "split", "counts", "undo",
    "compare", "train", "evaluate", "doctor",
)  # fmt: skip
"""Each is the function of that name, in the module of that name."""

_HELP = """Sort images from a few examples of each class.

With no command, `fewshot-studio [PROJECT | FOLDER]` opens the window."""


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. A mistake by the user prints one line."""
    if arguments == ["--version"]:
        print(f"fewshot-studio {__version__}")
        return 0
    try:
        return _call(arguments)
    except KeyboardInterrupt:
        return 130
    except StudioError as error:
        from fewshot_studio.cli.arguments import with_flags

        return _fail(with_flags(error), 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except Exception as error:
        # Typer does not export the base class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        return _fail(f"{error.format_message()} Try --help.", 2)


def _call(arguments: list[str]) -> int:
    import typer

    app = typer.Typer(
        help=_HELP,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in COMMANDS:
        name = command.replace("-", "_")
        app.command(command)(getattr(import_module(f"{__name__}.{name}"), name))
    return app(arguments, prog_name="fewshot-studio", standalone_mode=False) or 0


def _fail(message: str, status: int) -> int:
    console.note("Error: " + " ".join(message.splitlines()))
    return status

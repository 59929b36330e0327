"""What the history says of an image besides its class, and of a step that read a file.

Project files hold the values, so never change one.
"""

import enum


class Standing(enum.IntEnum):
    """How far an image's class was checked. A higher one is firmer."""

    NONE = 0
    """The image has no class."""
    ACCEPTED = 1
    """A suggestion that was taken without a look. It is no example."""
    UNVERIFIED = 2
    """Imported, and still to be reviewed."""
    CONFIRMED = 3
    """A person took a page, a set of look-alikes or a selection at once."""
    LABEL = 4
    """A person decided this image or unit, or it was imported as sound."""


class Origin(enum.IntEnum):
    """Who gave the class, took it away or set the image aside."""

    PERSON = 0
    IMPORT = 1
    ENGINE = 2


class Aside(enum.IntEnum):
    """Why an image that has no class is kept out of the work."""

    NO = 0
    SKIPPED = 1
    NO_CLASS = 2
    REMOVED = 3


class Read(enum.StrEnum):
    """What a step took in from files. Such a step has this as its description."""

    EXAMPLES = "Add examples"
    """They are read again each time that they are used."""
    LABELS = "Import labels"
    FIELDS = "Import fields"

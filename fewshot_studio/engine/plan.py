"""The sizes of a study, which follow from how many images and classes there are."""

from dataclasses import dataclass

SAMPLE_SIZE = 10_000
"""A larger pool is studied from a sample, so that nothing grows with its square."""

_FEWEST_LINKS, _MOST_LINKS = 3, 10
_MANY_CLASSES = 40
_MOST_WIDE = 50_000
"""A larger pool keeps to few features, as they take most of its memory and of a label's time."""


@dataclass(frozen=True)
class Plan:
    links: int = _MOST_LINKS
    """How many neighbours an image is drawn towards."""
    linear: int = 192
    """How many directions are kept once they are damped."""
    kernel: int = 288
    """How many features stand for the kernel, at most."""
    plain: int = 64
    """How many plain features follow them, at most."""

    @classmethod
    def of(cls, images: int, classes: int) -> "Plan":
        """More features tell many classes apart. Where the classes are few, they add noise."""
        is_wide = classes >= _MANY_CLASSES and images <= _MOST_WIDE
        links = links_for(min(images, SAMPLE_SIZE), classes)
        return cls(links, linear=320, kernel=512, plain=128) if is_wide else cls(links)

    def for_details(self) -> "Plan":
        return Plan(self.links, kernel=128, plain=0)


def links_for(images: int, classes: int) -> int:
    """How many of an image's neighbours can be expected to share its class."""
    links = min(images // max(classes, 4) // 2 - 1, _MOST_LINKS)
    return links if links >= _FEWEST_LINKS else 0

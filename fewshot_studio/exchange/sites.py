"""Keeps a row from one site off another site's image of the same name.

Every camera counts its files from 1, so a name such as `IMG_0001.JPG` alone identifies no image.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.headers import SITE_WORD, key
from fewshot_studio.exchange.levels import split_named
from fewshot_studio.exchange.paths import Parts

COUNTER = re.compile(r"[a-z_]{0,5}[-_ ]?\d{1,8}\.\w+")
_NO_PLACE = re.compile(rf".*(image|img|photo|pic|data).*|{known.CONTAINER.pattern}")


def is_another(site: str, name: str, is_below_root: bool) -> bool | None:
    """Whether a folder is named like `site` but for its number or letter.

    None if the two names are not of one series.
    """
    (stem, mark), (its_stem, its_mark) = _numbered(site), _numbered(name)
    is_short = is_below_root and len(its_mark) < 4
    if stem and its_stem:
        is_alike = stem == its_stem
    elif stem or its_stem:
        is_alike = bool(SITE_WORD.fullmatch(stem or its_stem)) and (bool(its_stem) or is_short)
    else:
        is_alike = is_short
    if is_alike and mark and its_mark and mark.isdigit() == its_mark.isdigit():
        return mark != its_mark
    return None


def may_be_another(site: str, name: str, file: str) -> bool:
    """Whether a folder could be another site, in which `file` is another picture."""
    patterns = (_NO_PLACE, known.CARD_FOLDER, known.DATE_FOLDER, known.UNLABELLED)
    if split_named(name) or any(pattern.fullmatch(key(name)) for pattern in patterns):
        return False
    return bool(COUNTER.fullmatch(file)) and not (_numbered(site)[1] and _numbered(name)[1])


def are_mixed(claims: Collection[tuple[str, Parts]]) -> bool:
    """Whether (site, image) pairs show that the folders are no sites: one holds several."""
    by_folder = defaultdict(set)
    for site, image in claims:
        by_folder[image[:-1]].add(site)
    has_rivals = len({image for _, image in claims}) < len(set(claims))
    return not has_rivals and any(len(sites) > 1 for sites in by_folder.values())


@lru_cache(4096)
def _numbered(name: str) -> tuple[str, str]:
    """A site's name as its stem and its number or letter, which is empty if it has none."""
    found = re.fullmatch(r"(.*?)0*(\d+[a-z]?)", key(name)) or re.fullmatch(
        rf"(|{SITE_WORD.pattern}(?!s)|.*[\W_])([a-z])", name[-200:]
    )
    return (key(found[1]), found[2]) if found else (key(name), "")

"""Turns {path: class name}, as scripts give it, into decisions, and classes into such a table."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.labelling.decisions import Decision, Verb, apply
from fewshot_studio.project.library.ingest import Intake, PathLike, look_up, source_of
from fewshot_studio.store import Catalog, Store
from fewshot_studio.store.classes import checked_name
from fewshot_studio.store.database import Mask
from fewshot_studio.wording import counted


def class_names(store: Store, catalog: Catalog, chosen: Mask) -> dict[Path, str]:
    names = [catalog.classes[class_id].name for class_id in catalog.class_id[chosen].tolist()]
    return dict(zip(store.files.paths(chosen.nonzero()[0]), names, strict=True))


def name_paths(store: Store, names: Mapping[PathLike, str | None], *, at_once: bool) -> None:
    """One undo step. None clears a class, and a file that is not yet in the project is added."""
    ids, absent = look_up(store, sources := [source_of(path) for path in names])
    intake = Intake(store)
    examined = intake.examine([sources[place] for place in absent])
    for each in examined:
        if isinstance(each.found, str) and not each.known:
            raise InputError(f"{each.source.address} is not in the project. {each.found}")
    verb = "Confirm" if at_once else "Label"
    with store.history.edit(f"{verb} {counted(len(ids), 'image')}") as edit:
        if examined:
            ids[absent] = intake.write(examined, edit=edit)
        members: dict[str | None, list[int]] = defaultdict(list)
        for image, name in dict(zip(ids.tolist(), names.values(), strict=True)).items():
            members[None if name is None else checked_name(name)].append(image)
        for name, images in members.items():
            apply(edit, Decision(Verb.NAME if name else Verb.CLEAR, images, name, at_once=at_once))

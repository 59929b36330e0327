"""The words that files use for the states of a project's images."""

from fewshot_studio.exchange import Status
from fewshot_studio.store import Aside, Standing

STANDINGS: dict[Status, Standing] = {
    "label": Standing.LABEL,
    "confirmed": Standing.CONFIRMED,
    "unverified": Standing.UNVERIFIED,
    "accepted": Standing.ACCEPTED,
}
ASIDES = {"skipped": Aside.SKIPPED, "no class": Aside.NO_CLASS}

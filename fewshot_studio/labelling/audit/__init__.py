"""The audit: a bound on the number of wrong images, and the guide that leads to it."""

from fewshot_studio.labelling.audit.bounds import Bound, true_bounds
from fewshot_studio.labelling.audit.flow import Flow, open_audit, start
from fewshot_studio.labelling.audit.terms import ACCEPTED, TABLE, Terms

__all__ = ["ACCEPTED", "TABLE", "Bound", "Flow", "Terms", "open_audit", "start", "true_bounds"]

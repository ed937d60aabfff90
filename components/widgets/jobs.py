"""How a panel starts a job for its tab, and hears of changes to that tab's jobs."""

from dash import Input, set_props

from ...runtime.worker.parent import Job
from ..documents.store import new_key
from ..jobs.tickets import Ticket, tickets
from .elements import Children, hint, waiting
from .showing import TabContext

CHANGES_STORE = "jobs-changed"
JOBS_CHANGED = Input(CHANGES_STORE, "data")
"""Fires when this tab starts or cancels a job."""


def adopt(showing: TabContext, kind: str, job: Job, detail: object = None) -> None:
    """Makes a job this tab's, for the document that it shows."""
    tickets.add(Ticket(showing.view.owner, kind, showing.document.key, job, detail))
    announce_change()


def announce_change() -> None:
    set_props(CHANGES_STORE, {"data": new_key()})


def ticket_of(showing: TabContext, kind: str) -> Ticket | None:
    return tickets.find(showing.view.owner, kind, showing.document.key)


def queued() -> Children:
    why = "It runs one job at a time. One that no tab follows any more can be cancelled above."
    return [waiting("Waiting for the worker…"), hint(why)]

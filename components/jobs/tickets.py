"""Whose each job is. A tab finds its own again after a reload, or when it goes back."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..documents.store import Store, new_key

if TYPE_CHECKING:
    from ...runtime.worker.parent import Job

_KEPT = 32
_ABANDONED_S = 5.0
"""A tab that is in view asks about its jobs several times a second."""


@dataclass(eq=False)
class Ticket:
    owner: str
    """The browser tab that started it."""
    kind: str
    """For people, such as `Run`."""
    document: str
    job: Job
    detail: Any = None
    """What its panel needs again when the job has ended."""
    key: str = field(default_factory=new_key)
    last_seen: float = field(default_factory=time.monotonic)

    @property
    def is_under_way(self) -> bool:
        return not self.job.poll().finished


class Tickets:
    def __init__(self) -> None:
        self._kept: Store[Ticket] = Store(_KEPT)

    def add(self, ticket: Ticket) -> None:
        """It takes over from its tab's unfinished job of that kind."""
        for earlier in self.of(ticket.owner, ticket.kind) if ticket.owner else ():
            if earlier.is_under_way or earlier.document == ticket.document:
                self.forget(earlier)
        self._kept.put(ticket.key, ticket)

    def of(self, owner: str, kind: str) -> list[Ticket]:
        return [t for t in self._kept.items() if (t.owner, t.kind) == (owner, kind)]

    def find(self, owner: str, kind: str, document: str) -> Ticket | None:
        return next((t for t in self.of(owner, kind) if t.document == document), None)

    def cancellable(self, owner: str) -> list[Ticket]:
        """A tab's unfinished jobs and, if it has any, those in their way that no tab follows."""
        under_way, now = [t for t in self._kept.items() if t.is_under_way], time.monotonic()
        own = [ticket for ticket in under_way if ticket.owner == owner]
        for ticket in own:
            ticket.last_seen = now
        return own and own + [t for t in under_way if now - t.last_seen > _ABANDONED_S]

    def forget(self, ticket: Ticket) -> None:
        ticket.job.cancel()
        self._kept.drop(ticket.key)


tickets = Tickets()

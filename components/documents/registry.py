"""The open documents, by key. One that is missing is made again from its recipe."""

from __future__ import annotations

import dataclasses
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...formats import Model, Selection
from ...formats.workloads.feeds import FeedsFile
from ...graph import JitscopeError, NDArray
from ...passes import PassChoice
from .access import offer
from .document import Document
from .recipes import Provenance, Recipe
from .reopening import part_of, read_model, read_workload
from .store import Store

if TYPE_CHECKING:
    from ...runtime.results import Policy

MEMORY_BUDGET = 2 << 30
_GRACE_S = 2.0
"""A tab that waits for a document asks for it more often than this."""
_SELECTED = ("fetches", "signature", "inputs", "steps", "seed")
_DEFAULT_SELECTION = Selection()
_DEFAULT_CHOICE = PassChoice()


class Documents:
    """Forgets the documents used longest ago when they outgrow the budget."""

    def __init__(self, budget: int = MEMORY_BUDGET) -> None:
        self._open: Store[Document] = Store(budget, lambda document: document.size_in_bytes)
        self._pinned: dict[str, Document] = {}
        self._making = threading.RLock()

    def open(
        self,
        model: Model,
        selection: Selection = _DEFAULT_SELECTION,
        choice: PassChoice = _DEFAULT_CHOICE,
        policy: Policy = "strict",
        source: str | Provenance | None = None,
        pinned: bool = False,
    ) -> Document:
        """Returns at once. A pinned document, such as the command line's, is never forgotten."""
        origin = source if isinstance(source, Provenance) else Provenance.of(source)
        module = model.module.id if model.dump and model.module else None
        recipe = Recipe(origin, module=module, choice=choice, policy=policy)
        recipe = self._selecting(recipe, selection)
        if origin.function:
            recipe = recipe.replace(feeds=origin)
        if not pinned:
            return self._keep(Document(recipe, model, selection))
        for given in filter(None, (recipe.origin, recipe.feeds)):
            offer(given.path)
        return self._pinned.setdefault(recipe.key, Document(recipe, model, selection))

    def close(self, document: Document) -> None:
        """Forgets a pinned document, and gives up its work."""
        if pinned := self._pinned.pop(document.key, None):
            pinned.cancel(step=0)

    def revise(
        self,
        document: Document,
        selection: Selection | None = None,
        choice: PassChoice | None = None,
        policy: Policy | None = None,
    ) -> Document:
        """The document on the same model that differs so."""
        recipe = document.recipe.replace(
            choice=choice or document.choice, policy=policy or document.policy, is_stopped=False
        )
        recipe = self._selecting(recipe, selection) if selection else recipe
        return self._keep(Document(recipe, document.model, selection or document.selection))

    def stop(self, document: Document, step: int) -> Document:
        """A document with only what has ended. The work goes on while another tab waits for it."""

        def cancel_once_unwanted() -> None:
            tasks = (document.verdict_before_rewrites, document.compile_time(step))
            while not all(task.done for task in tasks):
                time.sleep(_GRACE_S)
                if time.monotonic() - document.last_wanted > _GRACE_S:
                    self._put(Document(document.recipe, document.model, document.selection))
                    document.cancel(step)

        threading.Thread(target=cancel_once_unwanted, daemon=True).start()
        return self._put(document.as_far_as_it_got(step))

    def get(self, key: str) -> Document:
        document = self._find(key)
        if document is None:
            recipe = Recipe.of_key(key)
            if recipe is None:
                raise JitscopeError("This graph is no longer open on the server. Open it again.")
            document = self.make(recipe)
        document.last_wanted = time.monotonic()
        return document

    def make(self, recipe: Recipe) -> Document:
        """The recipe's document. It reads only what no open document holds."""
        with self._making:  # Every panel of a page asks at once.
            if document := self._find(recipe.key):
                return document
            kin = next((d for d in self._all() if d.recipe.origin == recipe.origin), None)
            model = part_of(kin.model if kin else read_model(recipe.origin), recipe)
            chosen = {name: getattr(recipe, name) for name in _SELECTED}
            feeds = self._feeds(recipe.feeds) if recipe.feeds else None
            selection = Selection(feeds=feeds, **chosen)
            return self._keep(Document(recipe, model, selection))

    def _feeds(self, origin: Provenance) -> Mapping[str, NDArray] | None:
        kin = next((d for d in self._all() if d.recipe.feeds == origin), None)
        return kin.selection.feeds if kin else read_workload(origin)

    def _selecting(self, recipe: Recipe, selection: Selection) -> Recipe:
        feeds, origin = selection.feeds, None
        if feeds is not None:
            fresh = Provenance.of(feeds.path if isinstance(feeds, FeedsFile) else None)
            known = (d.recipe.feeds for d in self._all() if d.selection.feeds is feeds)
            origin = next(known, fresh)
        chosen = {name: getattr(selection, name) for name in _SELECTED}
        return dataclasses.replace(recipe, feeds=origin, **chosen)

    def _keep(self, document: Document) -> Document:
        """The open document with its key, whose work is thus shared; else this one."""
        return self._find(document.key) or self._put(document)

    def _put(self, document: Document) -> Document:
        if document.key in self._pinned:
            self._pinned[document.key] = document
        else:
            self._open.put(document.key, document)
        return document

    def _find(self, key: str) -> Document | None:
        return self._pinned.get(key) or self._open.find(key)

    def _all(self) -> list[Document]:
        return [*self._pinned.values(), *self._open.items()]


documents = Documents()

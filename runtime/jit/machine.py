"""What the traces of one function share while they run."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from ..executor.host import Host
from ..results import Policy
from .backends import Backend, CacheEntry
from .cache import CompileCache


@dataclass(frozen=True, eq=False)
class Machine:
    """The host with its variables, the compiler, and every compile cache."""

    host: Host
    backend: Backend
    policy: Policy
    _caches: dict[Hashable, CompileCache[CacheEntry]] = field(default_factory=dict)

    def cache(self, owner: Hashable, is_strict: bool) -> CompileCache[CacheEntry]:
        return self._caches.setdefault(owner, CompileCache("strict" if is_strict else self.policy))

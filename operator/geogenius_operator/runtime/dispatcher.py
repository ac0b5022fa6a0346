"""The work queues, and the rules for which resources to reconcile when another one changes."""

from collections.abc import Iterable

from geogenius_operator.api.conditions import Reason, State
from geogenius_operator.api.resources import PUBLICATION, RELEASE
from geogenius_operator.kube.objects import Object, ResourceKey
from geogenius_operator.runtime.resource_cache import CacheEntry, ResourceCache
from geogenius_operator.runtime.workqueue import WorkQueue

# Reporting the position of every queued GeoRelease would rewrite all their statuses after each import.
MAX_REPORTED_QUEUE_POSITION = 10


class Dispatcher:
    def __init__(self, cache: ResourceCache) -> None:
        self._cache = cache
        # Each kind has its own queue, so that a backlog of GeoReleases never delays a rollback.
        self.queues = {kind: WorkQueue[ResourceKey]() for kind in (RELEASE, PUBLICATION)}

    def set_paused(self, is_paused: bool) -> None:
        for queue in self.queues.values():
            queue.set_paused(is_paused)

    def enqueue_keys(self, keys: Iterable[ResourceKey]) -> None:
        for key in keys:
            self.queues[key.kind].add_key(key)

    def enqueue_entries(self, entries: Iterable[CacheEntry]) -> None:
        self.enqueue_keys(entry.key for entry in entries)

    def list_next_queued_releases(self) -> list[CacheEntry]:
        """Return the first MAX_REPORTED_QUEUE_POSITION GeoReleases that wait for an import slot."""
        queued_entries = [entry for entry in self._cache.list_entries(RELEASE) if entry.reason == Reason.QUEUED]
        return self._cache.sort_by_priority(queued_entries)[:MAX_REPORTED_QUEUE_POSITION]

    def observe_resource(self, key: ResourceKey, body: Object | None) -> bool:
        """Cache `body`, which is None for a deleted resource, and enqueue the other resources that depend on it.

        Return True if the cached entry for `key` changed.
        """
        new_entry = CacheEntry.from_object(key.kind, body) if body else None
        old_entry = self._cache.replace_entry(key, new_entry)
        if (old_entry and old_entry.dependency_state) != (new_entry and new_entry.dependency_state):
            for entry in filter(None, (old_entry, new_entry)):
                self._enqueue_dependents(entry)
            if key.kind == RELEASE:
                # This resource may have freed an import slot or a queue position. If it has just become Queued,
                # another one may have done so while its status was being written.
                was_reconciling = old_entry and old_entry.reason and old_entry.state is State.RECONCILING
                self.enqueue_entries(
                    entry for entry in self.list_next_queued_releases() if was_reconciling or entry.key == key
                )
        return old_entry != new_entry

    def _enqueue_dependents(self, entry: CacheEntry) -> None:
        """Enqueue the resources that conflict with `entry` and, for a GeoRelease, the GeoPublications that name it."""
        if entry.key.kind == RELEASE:
            dependents = self._cache.list_entries(None, entry.collection, entry.release)
        else:
            dependents = self._cache.list_entries(PUBLICATION, entry.collection)
        self.enqueue_entries(dependent for dependent in dependents if dependent.key != entry.key)

"""An in-memory summary of every resource, in which a reconciliation looks up the other resources."""

import threading
from dataclasses import dataclass
from typing import Self

from geogenius_operator.api.conditions import Reason, State, parse_conditions
from geogenius_operator.api.resources import PUBLICATION, RELEASE, Status
from geogenius_operator.kube.objects import Kind, Object, ResourceKey, get_uid_and_generation


@dataclass(frozen=True)
class CacheEntry:
    key: ResourceKey
    resource_version: str
    uid_and_generation: tuple[str, int] | None
    creation_timestamp: str
    collection: str
    release: str
    is_suspended: bool
    state: State
    """Reconciling while status.observedGeneration differs from metadata.generation."""
    reason: str | None
    is_active: bool
    """Whether its status shows that it controls the release or collection in its spec."""

    @property
    def dependency_state(self) -> object:
        """The fields that other resources may depend on. They exclude the progress of an import."""
        return self.uid_and_generation, self.state, self.reason

    @classmethod
    def from_object(cls, kind: Kind, body: Object) -> Self:
        metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
        target = spec["manifest"] if kind == RELEASE else spec
        result = parse_conditions(Status.model_validate(status))
        is_status_current = status.get("observedGeneration") == metadata["generation"]
        is_active = result is not None and result.reason != Reason.CONFLICT
        if kind == RELEASE:
            is_active &= status.get("release") == f"{target['collection']}/{target['release']}"
        else:
            is_active &= result is not None and result.state is not State.SUSPENDED
        return cls(
            key=ResourceKey.from_object(kind, body),
            resource_version=metadata["resourceVersion"],
            uid_and_generation=get_uid_and_generation(body),
            creation_timestamp=metadata["creationTimestamp"],
            collection=target["collection"],
            release=target["release"],
            is_suspended=spec.get("suspend", False),
            state=result.state if result and is_status_current else State.RECONCILING,
            reason=result.reason if result else None,
            is_active=is_active,
        )


class ResourceCache:
    """Filled by the watches and by every read. It may be stale, so no write depends on it alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[ResourceKey, CacheEntry] = {}

    def __contains__(self, key: ResourceKey) -> bool:
        return key in self._entries

    def replace_entry(self, key: ResourceKey, entry: CacheEntry | None) -> CacheEntry | None:
        """Store `entry`, or remove `key` if it is None. Return the previous entry."""
        with self._lock:
            previous_entry = self._entries.pop(key, None)
            if entry:
                self._entries[key] = entry
            return previous_entry

    def list_entries(
        self, kind: Kind | None = None, collection: str | None = None, release: str | None = None
    ) -> list[CacheEntry]:
        """Return the entries that match every argument that is not None."""
        with self._lock:
            return [
                entry
                for entry in self._entries.values()
                if kind in (None, entry.key.kind)
                and collection in (None, entry.collection)
                and release in (None, entry.release)
            ]

    def find_primary_entry(self, kind: Kind, collection: str, release: str | None = None) -> CacheEntry | None:
        """Return the resource that controls a release or collection: the active one, or else the oldest."""
        candidates = [
            entry for entry in self.list_entries(kind, collection, release) if kind == RELEASE or not entry.is_suspended
        ]
        return min(
            candidates, key=lambda entry: (not entry.is_active, entry.creation_timestamp, entry.key), default=None
        )

    def get_desired_releases(self) -> set[tuple[str, str]]:
        """Return the (collection, release) pairs that GeoPublications name."""
        return {(entry.collection, entry.release) for entry in self.list_entries(PUBLICATION)}

    def sort_by_priority(self, entries: list[CacheEntry]) -> list[CacheEntry]:
        """Sort GeoReleases: those that a GeoPublication names come first, and within each group the oldest."""
        desired_releases = self.get_desired_releases()
        return sorted(
            entries,
            key=lambda entry: (
                (entry.collection, entry.release) not in desired_releases,
                entry.creation_timestamp,
                entry.key,
            ),
        )

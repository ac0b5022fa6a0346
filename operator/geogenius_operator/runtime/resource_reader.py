"""Reading GeoReleases and GeoPublications from the API server. Every read also updates the cache."""

from dataclasses import dataclass
from http import HTTPStatus

from geogenius_operator.kube.client import KubernetesClient, KubernetesError
from geogenius_operator.kube.objects import Kind, Object, ResourceKey, get_uid_and_generation, is_terminating
from geogenius_operator.runtime.dispatcher import Dispatcher
from geogenius_operator.runtime.installation import ALL_NAMESPACES, Installation
from geogenius_operator.runtime.resource_cache import ResourceCache


class StaleReadError(Exception):
    """The state that a reconciliation read has changed since. The worker retries the reconciliation."""


@dataclass(frozen=True)
class ResourceReader:
    kube: KubernetesClient
    installation: Installation
    cache: ResourceCache
    dispatcher: Dispatcher

    def read_resource(self, key: ResourceKey) -> Object | None:
        """Return the current resource, or None if it does not exist, is being deleted, or is no longer watched."""
        if not self.installation.is_watching(key.namespace):
            return None
        try:
            body = self.kube.get_object(*key)
        except KubernetesError as error:
            # 403 for a resource whose deletion the watch has reported: its namespace and the Role in it were deleted.
            if error.status_code != HTTPStatus.FORBIDDEN or key in self.cache:
                raise
            body = None
        if body and is_terminating(body):
            body = None
        self.dispatcher.observe_resource(key, body)
        return body

    def refresh_cache(self, kind: Kind, field_selector: str = "") -> None:
        """List the matching resources of every watched namespace, and enqueue those that have changed."""
        for namespace in self.installation.watched_namespaces:
            try:
                bodies = self.kube.list_objects(kind, namespace, field_selector=field_selector)
            except KubernetesError as error:
                is_required = namespace in (self.installation.operator_namespace, ALL_NAMESPACES)
                if error.status_code != HTTPStatus.FORBIDDEN or is_required:
                    raise
                continue
            for body in bodies:
                if self.dispatcher.observe_resource(key := ResourceKey.from_object(kind, body), body):
                    self.dispatcher.enqueue_keys([key])

    def read_primary_resource(self, kind: Kind, collection: str, release: str | None = None) -> Object | None:
        """Return the current resource that controls a release or collection. See `ResourceCache.find_primary_entry`."""
        while entry := self.cache.find_primary_entry(kind, collection, release):
            body = self.read_resource(entry.key)
            if body and body["metadata"]["resourceVersion"] == entry.resource_version:
                return body
            # The read has cached the change, so the watch event for it will not enqueue the key.
            self.dispatcher.enqueue_keys([entry.key])
        return None

    def find_conflicting_resource(
        self, key: ResourceKey, collection: str, release: str | None = None
    ) -> ResourceKey | None:
        """Return the key of the resource that controls the release or collection, unless that is `key`."""
        entry = self.cache.find_primary_entry(key.kind, collection, release)
        body = self.read_primary_resource(key.kind, collection, release) if entry and entry.key != key else None
        return primary_key if body and (primary_key := ResourceKey.from_object(key.kind, body)) != key else None

    def check_unchanged(self, key: ResourceKey, body: Object | None) -> None:
        """Raise `StaleReadError` if the resource's uid or generation is no longer that of `body`.

        Call this between reading the catalog and changing it: another operator may have acted on a newer spec.
        """
        if get_uid_and_generation(self.read_resource(key)) != get_uid_and_generation(body):
            raise StaleReadError

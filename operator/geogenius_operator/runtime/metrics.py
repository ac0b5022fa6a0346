"""The Prometheus metrics. manifests/prometheus/monitoring.yaml defines alerts on them."""

from collections.abc import Iterator

from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from geogenius_operator.runtime.resource_cache import ResourceCache

DATABASE_UP = Gauge(
    "geogenius_database_up", "Whether PostgreSQL is reachable and writable, and has a supported schema version."
)
RECONCILE_SECONDS = Histogram("geogenius_reconcile_duration_seconds", "Duration of reconciliations.", ["kind"])
RECONCILE_ERRORS = Counter("geogenius_reconcile_errors", "Reconciliations that failed with an error.", ["kind"])
PUBLICATIONS = Counter("geogenius_publications", "Changes of the live release.", ["collection", "change"])
IMPORT_SECONDS = Histogram(
    "geogenius_import_duration_seconds",
    "Duration of import attempts, from registration to completion or failure.",
    ["outcome"],
    buckets=(5, 15, 30, 60, 120, 300, 900, 1800, 3600, 14400),
)


class ResourceCollector(Collector):
    """Reads the cache at each scrape, so a deleted resource leaves no stale series."""

    def __init__(self, cache: ResourceCache) -> None:
        self._cache = cache

    def collect(self) -> Iterator[GaugeMetricFamily]:
        # Prometheus sets the label `namespace` to the namespace of the operator's pod.
        labels = ["kind", "resource_namespace", "name", "collection", "release", "state", "reason"]
        family = GaugeMetricFamily("geogenius_resource_info", "Each resource with its state.", labels=labels)
        for entry in self._cache.list_entries():
            kind, namespace, name = entry.key
            family.add_metric(
                [kind.name, namespace, name, entry.collection, entry.release, entry.state, entry.reason or ""], 1
            )
        yield family

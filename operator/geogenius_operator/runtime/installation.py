"""The name of this installation, the namespaces that it watches, and the names of its resources in the catalog."""

from dataclasses import dataclass
from http import HTTPStatus

from geogenius_operator.api.resources import PUBLICATION
from geogenius_operator.kube.client import KubernetesClient, KubernetesError
from geogenius_operator.kube.objects import NAMESPACE, Kind, ResourceKey
from geogenius_operator.settings import Settings

# As in the Kubernetes API, where a request without a namespace covers all of them.
ALL_NAMESPACES = ""


@dataclass(frozen=True)
class Installation:
    name: str
    operator_namespace: str
    watched_namespaces: list[str]
    """The names of the namespaces, or only ALL_NAMESPACES."""

    @property
    def is_cluster_wide(self) -> bool:
        return ALL_NAMESPACES in self.watched_namespaces

    def is_watching(self, namespace: str) -> bool:
        return self.is_cluster_wide or namespace in self.watched_namespaces

    def format_owner(self, key: ResourceKey) -> str:
        """Return the name under which the catalog records a resource as a run's owner or a collection's manager."""
        return f"{self.name}/{key.namespace}/{key.name}"

    def parse_owner(self, kind: Kind, owner: str) -> ResourceKey | None:
        """Invert `format_owner`. Return None unless `owner` is a resource that this installation watches."""
        match owner.split("/"):
            case [self.name, namespace, name] if self.is_watching(namespace):
                return ResourceKey(kind, namespace, name)
        return None


def load_installation(kube: KubernetesClient, settings: Settings) -> Installation:
    # Deleting a watched namespace deletes the operator's Role in it, which must not affect the other namespaces.
    watched_namespaces = [
        namespace
        for namespace in settings.namespaces
        if namespace in (settings.namespace, ALL_NAMESPACES) or can_watch_namespace(kube, namespace)
    ]
    name = settings.installation or _fetch_default_name(kube, settings.namespace)
    return Installation(name, settings.namespace, watched_namespaces)


def _fetch_default_name(kube: KubernetesClient, namespace: str) -> str:
    # The uid distinguishes the runs of two clusters that share a database and use the same names.
    metadata = kube.send_request("GET", NAMESPACE.build_path(None, namespace))["metadata"]
    return f"{metadata['name']}-{metadata['uid'][:8]}"


def can_watch_namespace(kube: KubernetesClient, namespace: str) -> bool:
    try:
        kube.send_request("GET", PUBLICATION.build_path(namespace), limit="1")
    except KubernetesError as error:
        if error.status_code != HTTPStatus.FORBIDDEN:
            raise
        return False
    return True

"""The objects that all threads of the operator share."""

from geogenius_operator.kube.client import KubernetesClient
from geogenius_operator.kube.event_recorder import EventRecorder
from geogenius_operator.runtime.dispatcher import Dispatcher
from geogenius_operator.runtime.installation import Installation
from geogenius_operator.runtime.leader_election import LeaderElection
from geogenius_operator.runtime.resource_cache import ResourceCache
from geogenius_operator.runtime.resource_reader import ResourceReader
from geogenius_operator.settings import Settings


class OperatorContext:
    def __init__(self, kube: KubernetesClient, settings: Settings, installation: Installation) -> None:
        self.kube = kube
        self.settings = settings
        self.installation = installation
        self.cache = ResourceCache()
        self.dispatcher = Dispatcher(self.cache)
        self.reader = ResourceReader(kube, installation, self.cache, self.dispatcher)
        self.election = LeaderElection(kube, settings.namespace, self.dispatcher)
        self.recorder = EventRecorder(kube)

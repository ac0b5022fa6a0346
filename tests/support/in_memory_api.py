"""A substitute for `KubernetesClient`, for tests of the operator's runtime that need no cluster."""

import copy
import itertools
import threading

from geogenius_operator.kube.client import KubernetesError


class InMemoryApi:
    """Stores the objects of one namespace. `on_request` is called before each request, and may raise."""

    def __init__(self):
        self.objects = {}
        self.on_request = lambda kind: None
        self._versions = itertools.count(1)
        self._lock = threading.Lock()

    def store_object(self, kind, body):
        body = copy.deepcopy(body)
        body["metadata"] |= {"namespace": "geogenius", "resourceVersion": str(next(self._versions))}
        self.objects[kind, body["metadata"].get("name")] = body
        return copy.deepcopy(body)

    def get_object(self, kind, namespace, name):
        self.on_request(kind)
        return copy.deepcopy(self.objects.get((kind, name)))

    def list_objects(self, kind, namespace, *, field_selector):
        """Only a selector of metadata.name matches an object."""
        body = self.get_object(kind, namespace, field_selector.removeprefix("metadata.name="))
        return [body] if body else []

    def create_object(self, kind, namespace, body):
        return (
            None
            if self.get_object(kind, namespace, body["metadata"].get("name", ""))
            else self.store_object(kind, body)
        )

    def replace_object(self, kind, body):
        self.on_request(kind)
        with self._lock:
            stored_version = self.objects[kind, body["metadata"]["name"]]["metadata"]["resourceVersion"]
            return self.store_object(kind, body) if stored_version == body["metadata"]["resourceVersion"] else None

    def replace_status(self, kind, body):
        if updated_body := self.replace_object(kind, body):
            return updated_body
        raise KubernetesError("The object has been modified.", 409)

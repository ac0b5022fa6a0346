"""A client for the Kubernetes API that sends and returns plain dictionaries."""

import json
import os
from http import HTTPStatus
from typing import Any

import urllib3
from kubernetes import client, config

from geogenius_operator.kube.objects import Kind, Object

REQUEST_TIMEOUT_SECONDS = 30


class KubernetesError(Exception):
    """An error response of the API server or, if `status_code` is None, a failure to reach it."""

    def __init__(self, message: str, status_code: int | None = None) -> None:
        super().__init__(message)
        self.status_code = status_code


class KubernetesClient:
    """A thread-safe client for the pod's own cluster or, outside a pod, that of the kubeconfig."""

    def __init__(self) -> None:
        configuration = client.Configuration()
        is_in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
        load_config: Any = config.load_incluster_config if is_in_pod else config.load_kube_config
        load_config(client_configuration=configuration)
        configuration.retries = 1  # for a keep-alive connection that the server has closed
        self._client: Any = client.ApiClient(configuration)

    def get_object(self, kind: Kind, namespace: str | None, name: str) -> Object | None:
        """Return the object, or None if it does not exist."""
        return self._try_request(HTTPStatus.NOT_FOUND, "GET", kind.build_path(namespace, name))

    def list_objects(
        self, kind: Kind, namespace: str, *, label_selector: str = "", field_selector: str = ""
    ) -> list[Object]:
        path = kind.build_path(namespace)
        return list(self.send_request("GET", path, labelSelector=label_selector, fieldSelector=field_selector)["items"])

    def create_object(self, kind: Kind, namespace: str | None, body: Object) -> Object | None:
        """Create and return the object, or return None if its name exists. An unknown field is an error."""
        body = {"apiVersion": kind.api_version, "kind": kind.name} | body
        path = kind.build_path(namespace)
        return self._try_request(HTTPStatus.CONFLICT, "POST", path, body, fieldValidation="Strict")

    def patch_object(self, kind: Kind, namespace: str | None, name: str, patch: Object) -> Object | None:
        """Apply a JSON merge patch and return the object, or return None if it does not exist."""
        return self._try_request(HTTPStatus.NOT_FOUND, "PATCH", kind.build_path(namespace, name), patch)

    def replace_object(self, kind: Kind, body: Object) -> Object | None:
        """Write and return the object, or return None if it has changed since `body` was read."""
        path = kind.build_path(body["metadata"]["namespace"], body["metadata"]["name"])
        return self._try_request(HTTPStatus.CONFLICT, "PUT", path, body)

    def delete_object(self, kind: Kind, namespace: str | None, name: str) -> None:
        """Delete the object, if it exists, and its dependents."""
        # With the default policy, the pods of a Job would keep running.
        options = {"propagationPolicy": "Background"}
        self._try_request(HTTPStatus.NOT_FOUND, "DELETE", kind.build_path(namespace, name), options)

    def replace_status(self, kind: Kind, body: Object) -> Object:
        """Write the status in `body`. This fails with 409 Conflict if the object has changed since it was read."""
        metadata = body["metadata"]
        return self.send_request("PUT", kind.build_path(metadata["namespace"], metadata["name"], "status"), body)

    def send_request(self, method: str, path: str, body: Object | None = None, **query: str) -> Object:
        """Return the decoded response, or raise `KubernetesError`. Empty `query` values are omitted."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = self._client.param_serialize(
            method,
            path,
            query_params=[(name, value) for name, value in query.items() if value],
            header_params={"Accept": "application/json", "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = self._client.call_api(*request, _request_timeout=REQUEST_TIMEOUT_SECONDS)
            content = response.read()
        except (urllib3.exceptions.HTTPError, client.ApiException) as error:
            raise KubernetesError(f"The Kubernetes API did not respond: {error}") from error
        if response.status >= HTTPStatus.BAD_REQUEST:
            is_json = response.headers.get("Content-Type") == "application/json"
            message = json.loads(content)["message"] if is_json else content.decode(errors="replace")
            raise KubernetesError(message.strip(), response.status)
        return dict(json.loads(content))

    def _try_request(
        self, ignored_status: HTTPStatus, method: str, path: str, body: Object | None = None, **query: str
    ) -> Object | None:
        """Send the request, and return None if it fails with `ignored_status`."""
        try:
            return self.send_request(method, path, body, **query)
        except KubernetesError as error:
            if error.status_code == ignored_status:
                return None
            raise

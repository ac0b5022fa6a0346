"""The chart, installed on the cluster that `scripts/cluster run` provides, with methods that inject faults."""

import base64
import json
import os
import subprocess
from urllib.parse import urlsplit

from geogenius_operator.kube.client import KubernetesClient
from geogenius_operator.kube.objects import NAMESPACE, POD, SECRET, Kind, find_true_condition

from geogenius.catalog import Database, migrations
from tests.support.docs import ROOT
from tests.support.waiting import wait_until

CHART_DIRECTORY = ROOT / "charts/geogenius"

CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
NODE = Kind("v1", "Node", "nodes")
QUOTA = Kind("v1", "ResourceQuota", "resourcequotas")
SERVICE = Kind("v1", "Service", "services")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")

OPERATOR_NAMESPACE = "geogenius"
# The name of the evaluation database's StatefulSet, Service and Secret.
DATABASE_NAME = "geogenius-postgis"


def run_command(*command, stdin=None, check=True, **options):
    """Run `command` and return its stdout or, with check=False, the completed process."""
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, **{"cwd": ROOT} | options)
    assert process.returncode == 0 or not check, f"{command}\n{process.stdout}\n{process.stderr}"
    return process.stdout if check else process


def run_kubectl(*arguments, **options):
    return run_command("kubectl", "--namespace", OPERATOR_NAMESPACE, *arguments, **options)


def run_helm(*arguments, **options):
    return run_command("helm", "--namespace", OPERATOR_NAMESPACE, *arguments, **options)


def run_recipe(recipe, directory, **variables):
    """Run a shell code block from the docs, with kubectl set to the operator's namespace."""
    kubectl_function = f'kubectl() {{ command kubectl --namespace {OPERATOR_NAMESPACE} "$@"; }}\n'
    run_command("bash", "-euo", "pipefail", "-c", kubectl_function + recipe, cwd=directory, env=os.environ | variables)


class Installation:
    def __init__(self, chart=CHART_DIRECTORY, **values):
        self.kube = KubernetesClient()
        self.chart = chart
        self.values = {
            "image": os.environ["CLUSTER_IMAGE"],
            "imagePullPolicy": "Never",
            "database": {"evaluation": {"image": os.environ["CLUSTER_POSTGIS_IMAGE"]}},
        } | values
        for name in OPERATOR_NAMESPACE, *values.get("watchNamespaces", ()):
            self.create_namespace(name)
        service_spec = {
            "type": "NodePort",
            "selector": {"app.kubernetes.io/component": "postgis"},
            "ports": [{"port": 5432, "nodePort": int(os.environ["CLUSTER_NODE_PORT"])}],
        }
        self.apply_object(SERVICE, OPERATOR_NAMESPACE, "postgis-for-tests", spec=service_spec)

    def create_namespace(self, name):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.kube.create_object(NAMESPACE, None, {"metadata": {"name": name, "labels": labels}})

    def install_chart(self, **overrides):
        values = json.dumps(self.values | overrides)
        run_helm("upgrade", "--install", "geogenius", self.chart, "--values", "-", stdin=values)

    def wait_until_ready(self):
        self.wait_for_ready_pod("postgis")
        self.wait_for_ready_pod("operator")

        def get_schema_version():
            with self.open_connection() as db:
                return migrations.get_schema_version(db)

        wait_until(get_schema_version)

    def apply_object(self, kind, namespace, name, **fields):
        """Merge `fields` into the object, or create it if it does not exist."""
        if not self.kube.patch_object(kind, namespace, name, fields):
            self.kube.create_object(kind, namespace, {"metadata": {"name": name}} | fields)

    def get_database_secret(self):
        return self.kube.get_object(SECRET, OPERATOR_NAMESPACE, DATABASE_NAME)

    def copy_database_secret(self, namespace):
        self.apply_object(SECRET, namespace, DATABASE_NAME, data=self.get_database_secret()["data"])

    def get_database_url(self):
        """Return the URL of the database's node port, with the operator's credentials."""
        uri = urlsplit(base64.b64decode(self.get_database_secret()["data"]["uri"]).decode())
        address = os.environ["CLUSTER_NODE_PORT_ADDRESS"]
        return f"postgresql://{uri.username}:{uri.password}@{address}{uri.path}?connect_timeout=2"

    def open_connection(self):
        return Database(self.get_database_url())

    def execute_as_superuser(self, *statements, database="postgres"):
        commands = [part for statement in statements for part in ("-c", statement)]
        run_kubectl("exec", f"{DATABASE_NAME}-0", "-c", "postgis", "--", "psql", "-U", "postgres", database, *commands)

    def list_pods(self, component):
        return self.kube.list_objects(
            POD, OPERATOR_NAMESPACE, label_selector=f"app.kubernetes.io/component={component}"
        )

    def list_ready_pods(self, component):
        pods = self.list_pods(component)
        return [pod for pod in pods if find_true_condition(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]]

    def wait_for_ready_pod(self, component, other_than=None):
        excluded_uid = other_than and other_than["metadata"]["uid"]
        return wait_until(
            lambda: [pod for pod in self.list_ready_pods(component) if pod["metadata"]["uid"] != excluded_uid]
        )[0]

    def scale_component(self, component, replicas):
        kind, name = (STATEFUL_SET, DATABASE_NAME) if component == "postgis" else (DEPLOYMENT, "geogenius")
        self.kube.patch_object(kind, OPERATOR_NAMESPACE, name, {"spec": {"replicas": replicas}})
        wait_until(lambda: len(self.list_pods(component)) == len(self.list_ready_pods(component)) == replicas)

    def send_signal(self, pod, signal_name):
        """Signal the pod's main process from the node, as the kernel's OOM killer would."""
        metadata = pod["metadata"]

        def get_running_container_id():
            [status] = self.kube.get_object(POD, metadata["namespace"], metadata["name"])["status"]["containerStatuses"]
            return "running" in status["state"] and status["containerID"].partition("//")[2]

        container_id = wait_until(get_running_container_id)
        run_command(
            "scripts/cluster", "on-node", "ctr", "-n", "k8s.io", "tasks", "kill", "-s", signal_name, container_id
        )

    def kill_component(self, component):
        """Send SIGKILL to the component, and return its pod. Deleting the pod avoids the kubelet's restart backoff."""
        pod = self.wait_for_ready_pod(component)
        self.send_signal(pod, "SIGKILL")
        self.kube.send_request(
            "DELETE", POD.build_path(OPERATOR_NAMESPACE, pod["metadata"]["name"]), {"gracePeriodSeconds": 1}
        )
        return pod

    def read_operator_log(self):
        return run_kubectl("logs", "--tail=-1", "--selector", "app.kubernetes.io/component=operator")

    def read_operator_metrics(self):
        name = self.wait_for_ready_pod("operator")["metadata"]["name"]
        return run_kubectl("get", "--raw", POD.build_path(OPERATOR_NAMESPACE, f"{name}:8080", "proxy", "metrics"))

"""A second installation, configured as a platform team would: TLS, an assigned uid, two replicas, all namespaces."""

import json
import os

from geogenius_operator.kube.objects import POD, SECRET, Kind

from tests.cluster.installation import CHART_DIRECTORY, run_command
from tests.support.waiting import wait_until

SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")

NAMESPACE = "platform"
# The chart's values do not name this namespace.
TENANT_NAMESPACE = "tenant"
DATABASE_NAME = "database-geogenius-postgis"
DATABASE_HOST = f"{DATABASE_NAME}.{NAMESPACE}.svc"
UID_WITHOUT_PASSWD_ENTRY = 1000650000


def create_certificates(directory):
    """Create a CA, and the certificates `server` and `client` that it signs, as NAME.crt and NAME.key."""
    signing_options = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, options in {
        "ca": "-subj /CN=private-ca",
        "server": f"-subj /CN=server -addext subjectAltName=DNS:{DATABASE_HOST} {signing_options}",
        "client": f"-subj /CN=geogenius {signing_options}",
    }.items():
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -out {name}.crt -keyout {name}.key {options}"
        run_command(*command.split(), cwd=directory)


def build_shared_values():
    return {
        "image": os.environ["CLUSTER_IMAGE"],
        "imagePullPolicy": "Never",
        "crds": {"install": False},
        "admissionPolicy": {"install": False},
        "podSecurityContext": {
            "runAsUser": UID_WITHOUT_PASSWD_ENTRY,
            "runAsGroup": None,
            "fsGroup": UID_WITHOUT_PASSWD_ENTRY,
        },
    }


def build_operator_values():
    """Return the values of the operator. Its Jobs are unschedulable until `jobs.defaults.nodeSelector` is removed."""
    pod_values = {
        "podAnnotations": None,
        "extraVolumes": [{"name": "extra", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "extra", "mountPath": "/extra"}],
    }
    sidecar = {
        "name": "proxy",
        "image": os.environ["CLUSTER_IMAGE"],
        "imagePullPolicy": "Never",
        "restartPolicy": "Always",
        "command": ["bash", "-c", "trap exit TERM; sleep infinity & wait"],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    tls = {"caSecret": "database-ca", "clientCertificateSecret": "database-client"}
    job_defaults = {"nodeSelector": {"no-such": "node"}, "resources": {"requests": {"cpu": "50m", "memory": "256Mi"}}}
    job_values = {"defaults": job_defaults, "serviceAccount": {"name": "importer"}, "initContainers": [sidecar]}
    return build_shared_values() | {
        "commonLabels": {"team": "maps"},
        "watchAllNamespaces": True,
        "watchNamespaces": ["short-lived"],
        "database": {"existingSecret": "catalog", "existingSecretKey": "url", "schema": "maps", "tls": tls},
        "operator": pod_values | {"replicas": 2},
        "jobs": pod_values | job_values,
        "networkPolicy": {"enabled": True},
        "podDisruptionBudget": {"enabled": True},
    }


class PlatformInstallation:
    def __init__(self, installation, certificate_directory):
        self.installation, self.kube = installation, installation.kube
        self.certificate_directory = certificate_directory

    def run_kubectl(self, *arguments, **options):
        return run_command("kubectl", "--namespace", NAMESPACE, *arguments, **options)

    def install_chart(self, name, values):
        command = "helm", "upgrade", "--install", "--namespace", NAMESPACE, name, CHART_DIRECTORY, "--values", "-"
        return run_command(*command, stdin=json.dumps(values))

    def read_file(self, name):
        return (self.certificate_directory / name).read_text()

    def set_database_secret(self, namespace, database="geogenius"):
        url = f"postgresql://geogenius@{DATABASE_HOST}/{database}"
        self.installation.apply_object(SECRET, namespace, "catalog", stringData={"url": url})

    def install_releases(self):
        for namespace in NAMESPACE, TENANT_NAMESPACE, "short-lived":
            self.installation.create_namespace(namespace)
        # The evaluation database of another Helm release takes the place of a managed database.
        evaluation = {"image": os.environ["CLUSTER_POSTGIS_IMAGE"]}
        database_values = {"operator": {"replicas": 0}, "database": {"evaluation": evaluation}}
        self.install_chart("database", build_shared_values() | database_values)

        create_certificates(self.certificate_directory)
        client_files = {"tls.crt": self.read_file("client.crt"), "tls.key": self.read_file("client.key")}
        for namespace in NAMESPACE, TENANT_NAMESPACE:
            self.set_database_secret(namespace)
            for name, files in ("database-ca", {"ca.crt": self.read_file("ca.crt")}), ("database-client", client_files):
                self.installation.apply_object(SECRET, namespace, name, stringData=files)
        self.installation.apply_object(SERVICE_ACCOUNT, TENANT_NAMESPACE, "importer")
        self.install_chart("geogenius", build_operator_values())
        self._require_client_certificates()
        self.run_kubectl("rollout", "status", "--timeout=120s", "deployment/geogenius")

    def _require_client_certificates(self):
        self.run_kubectl("rollout", "status", "--timeout=120s", f"statefulset/{DATABASE_NAME}")
        files = {name: self.read_file(name) for name in ("ca.crt", "server.crt", "server.key")}
        files["pg_hba.conf"] = "local all all trust\nhostssl all all all cert\n"
        script = "cd $PGDATA; umask 077\n"
        script += "".join(f"cat >{name} <<END\n{content}END\n" for name, content in files.items())
        script += """psql -U postgres -c "ALTER SYSTEM SET ssl = on" -c "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'" \
            -c "CREATE DATABASE other" -c "SELECT pg_reload_conf()" """
        self.run_kubectl("exec", "-i", f"{DATABASE_NAME}-0", "-c", "postgis", "--", "bash", "-e", stdin=script)

    def uninstall_releases(self):
        run_command("helm", "uninstall", "--namespace", NAMESPACE, "--ignore-not-found", "geogenius", "database")
        # Its operator would compete with the shared installation's for the resources of later tests.
        wait_until(lambda: self.kube.list_objects(POD, NAMESPACE) == [])

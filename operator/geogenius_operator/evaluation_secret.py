"""Creates the Secret of the evaluation database, unless it exists. Runs as the database pod's init container."""

import secrets
import sys

from geogenius_operator.kube.client import KubernetesClient
from geogenius_operator.kube.objects import SECRET


def main(namespace: str, name: str) -> None:
    """Create the Secret `name`. The database's Service has the same name."""
    password = secrets.token_urlsafe(24)
    uri = f"postgresql://geogenius:{password}@{name}.{namespace}.svc:5432/geogenius"
    secret = {"metadata": {"name": name}, "stringData": {"password": password, "uri": uri}}
    created_secret = KubernetesClient().create_object(SECRET, namespace, secret)
    print(f"{'Created' if created_secret else 'Kept'} the Secret {name}.")


if __name__ == "__main__":
    main(*sys.argv[1:])

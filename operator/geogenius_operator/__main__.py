"""The entry point: starts the operator's threads and watches, and exits if any of them fails."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import prometheus_client

from geogenius.logs import configure_logging
from geogenius_operator.api.resources import PUBLICATION, RELEASE
from geogenius_operator.controllers.publication import PublicationReconciler
from geogenius_operator.controllers.release import ReleaseReconciler
from geogenius_operator.kube.client import KubernetesClient, KubernetesError
from geogenius_operator.runtime.change_summarizer import ChangeSummarizer
from geogenius_operator.runtime.connections import ConnectionManager
from geogenius_operator.runtime.context import OperatorContext
from geogenius_operator.runtime.installation import can_watch_namespace, load_installation
from geogenius_operator.runtime.kopf_handlers import run_watches
from geogenius_operator.runtime.metrics import ResourceCollector
from geogenius_operator.runtime.notification_listener import NotificationListener
from geogenius_operator.runtime.sweeper import TableSweeper
from geogenius_operator.runtime.worker import Controller
from geogenius_operator.settings import Settings

log = logging.getLogger("geogenius_operator")

METRICS_PORT = 8080
HEALTH_PORT = 8081
RELEASE_WORKER_COUNT = 3
PUBLICATION_WORKER_COUNT = 2
SHUTDOWN_TIMEOUT_SECONDS = 10


def load_context(kube: KubernetesClient, settings: Settings) -> OperatorContext:
    """Retry until every resource is cached: conflicts and the order of imports depend on all of them."""
    while True:
        try:
            context = OperatorContext(kube, settings, load_installation(kube, settings))
            # This also waits for the CRDs, which kopf looks up only once.
            context.reader.refresh_cache(PUBLICATION)
            context.reader.refresh_cache(RELEASE)
        except KubernetesError as error:
            log.warning("Could not list the resources, retrying: %s", error)
            time.sleep(2)
        else:
            return context


def restart_when_namespace_is_restored(context: OperatorContext) -> None:
    """Terminate the operator once it can watch a namespace that it could not at startup, so that it is restarted."""
    watched_namespaces = context.installation.watched_namespaces
    missing_namespaces = [name for name in context.settings.namespaces if name not in watched_namespaces]
    for namespace in missing_namespaces:
        log.error(
            "Not watching %s: the namespace or the operator's Role in it is missing. `helm upgrade` restores the Role.",
            namespace,
        )
    while missing_namespaces:
        time.sleep(5)
        with suppress(KubernetesError):
            if any(can_watch_namespace(context.kube, namespace) for namespace in missing_namespaces):
                os.kill(os.getpid(), signal.SIGTERM)
                return


def start_thread(target: Callable[[], None]) -> threading.Thread:
    """Run `target` in a daemon thread. If it raises, exit the process."""

    def run_or_exit() -> None:
        try:
            target()
        except Exception:
            log.exception("A thread raised an exception. Exiting, so that Kubernetes restarts the operator.")
            os._exit(1)

    thread = threading.Thread(target=run_or_exit, daemon=True)
    thread.start()
    return thread


def main() -> None:
    # PID 1 ignores a signal that has no handler, and kopf installs its handlers only later.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    settings = Settings.model_validate_json(os.environ["GEOGENIUS_OPERATOR_SETTINGS"])
    configure_logging()
    # Without POD_ID, kopf looks up the user's name, which fails for a uid that has no passwd entry.
    os.environ.setdefault("POD_ID", socket.gethostname())
    log.setLevel(settings.log_level)

    kube = KubernetesClient()
    context = load_context(kube, settings)
    connections = ConnectionManager(kube, settings)
    sweeper = TableSweeper(connections)
    summarizer = ChangeSummarizer(connections, context.dispatcher)
    release_controller = Controller(context, connections, ReleaseReconciler(context, sweeper, summarizer))
    publication_controller = Controller(context, connections, PublicationReconciler(context, sweeper))
    start_thread(NotificationListener(context, connections).run)
    start_thread(sweeper.run)
    start_thread(summarizer.run)
    start_thread(lambda: restart_when_namespace_is_restored(context))
    workers = [start_thread(release_controller.run) for _ in range(RELEASE_WORKER_COUNT)]
    workers += [start_thread(publication_controller.run) for _ in range(PUBLICATION_WORKER_COUNT)]

    bind_address = "[::]" if ":" in os.environ.get("POD_IP", "") else "0.0.0.0"
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    prometheus_client.REGISTRY.register(ResourceCollector(context.cache))
    prometheus_client.start_http_server(METRICS_PORT, bind_address.strip("[]"))
    run_watches(context, f"http://{bind_address}:{HEALTH_PORT}/healthz")

    # Imports continue in their Jobs. Running reconciliations get time to finish, but are safe to interrupt.
    for queue in context.dispatcher.queues.values():
        queue.close()
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
    log.info("Stopped.")


if __name__ == "__main__":
    main()

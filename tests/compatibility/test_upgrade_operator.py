"""The operator's report of an upgrade, with real workers and an API server in memory."""

import base64
import logging
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from geogenius_operator.api.conditions import ReconcileResult, State, build_conditions
from geogenius_operator.api.resources import PUBLICATION, Status
from geogenius_operator.kube.objects import SECRET, ResourceKey
from geogenius_operator.runtime import schema_upgrade
from geogenius_operator.runtime.connections import ConnectionManager
from geogenius_operator.runtime.context import OperatorContext
from geogenius_operator.runtime.installation import Installation
from geogenius_operator.runtime.worker import Controller

from tests.compatibility.schema1 import Schema1Import
from tests.support.waiting import wait_until


class FakeKubernetes:
    def __init__(self, url):
        self.secret = {"data": {"uri": base64.b64encode(url.encode())}}
        self.resources, self.status_writes, self.events = {}, [], []

    def add_publication(self, name, status):
        metadata = {"name": name, "namespace": "maps", "uid": name, "generation": 1, "resourceVersion": "1"}
        self.resources[name] = {
            "metadata": metadata | {"creationTimestamp": "2026-01-01T00:00:00Z"},
            "spec": {"collection": name, "release": "r1"},
            "status": status,
        }
        return ResourceKey(PUBLICATION, "maps", name)

    def get_object(self, kind, namespace, name):
        return self.secret if kind == SECRET else self.resources[name]

    def replace_status(self, kind, body):
        name, condition = body["metadata"]["name"], body["status"]["conditions"][0]
        self.resources[name] = body
        self.status_writes.append((name, condition["status"], condition["reason"], condition["message"]))
        return body

    def create_object(self, kind, namespace, body):
        self.events.append(body["reason"])


def test_workers_stay_live_and_only_waiting_resources_show_the_progress(db, old_url, monkeypatch, caplog):
    monkeypatch.setattr(schema_upgrade, "REPORT_INTERVAL_SECONDS", 0)
    caplog.set_level(logging.INFO, "geogenius_operator")
    kube = FakeKubernetes(old_url)
    settings = SimpleNamespace(
        namespace="maps", database_secret="database", database_secret_key="uri", database_schema="geogenius"
    )
    context = OperatorContext(kube, settings, Installation("test", "maps", ["maps"]))
    connections, queue = ConnectionManager(kube, settings), context.dispatcher.queues[PUBLICATION]
    ready_status = build_conditions(ReconcileResult(State.READY, "Published", "Live."), 1, Status()).to_object()
    for key in kube.add_publication("new", {}), kube.add_publication("live", ready_status):
        context.reader.read_resource(key)
        queue.add_key(key)
    context.dispatcher.set_paused(False)
    controller = Controller(context, connections, SimpleNamespace(kind=PUBLICATION, reconcile=None))
    message = "Upgrading the schema geogenius: preparing, waiting for the running import of extra/r1."

    with db.open_connection() as executor_db, ThreadPoolExecutor(2) as pool:
        running_import = Schema1Import(executor_db, "r1").start_loading()
        pool.submit(controller.run)
        upgrade = pool.submit(schema_upgrade.migrate_schema, db, connections, context.cache, context.dispatcher)
        try:
            wait_until(lambda: ("new", "False", "UpgradingSchema", message) in kube.status_writes, timeout=30)
            # The liveness probe fails if this keeps growing.
            wait_until(lambda: queue.get_max_processing_seconds() == 0)
        finally:
            queue.close()
            running_import.complete_run()
        assert upgrade.result() == [2]
    assert {name for name, *_ in kube.status_writes} == {"new"}
    assert (kube.events, message in caplog.messages) == (["UpgradingSchema"], True)

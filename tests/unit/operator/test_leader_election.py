import socket
from types import SimpleNamespace

import pytest
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.kube.objects import LEASE, POD
from geogenius_operator.runtime.leader_election import LEASE_NAME, LeaderElection

from tests.support.in_memory_api import InMemoryApi


@pytest.fixture
def kube():
    return InMemoryApi()


@pytest.fixture
def create_replica(kube, monkeypatch):
    def create_replica(name, is_ready=True):
        monkeypatch.setattr(socket, "gethostname", lambda: name)
        store_pod(kube, name, is_ready)
        replica = SimpleNamespace(set_paused=lambda is_paused: setattr(replica, "is_active", not is_paused))
        replica.update_leader = LeaderElection(kube, "geogenius", replica).update_leader
        return replica

    return create_replica


def store_pod(kube, name, is_ready):
    conditions = [{"type": "Ready", "status": str(is_ready)}]
    kube.store_object(POD, {"metadata": {"name": name}, "status": {"conditions": conditions}})


def run_election(*replicas):
    for replica in replicas:
        replica.update_leader()
    return [replica.is_active for replica in replicas]


@pytest.mark.parametrize("is_ready", [True, False])
def test_first_replica_stays_leader_without_writing(kube, create_replica, is_ready):
    first, second = create_replica("first", is_ready), create_replica("second", is_ready)
    assert not first.is_active
    assert run_election(first, second) == [True, False]
    lease = kube.get_object(LEASE, "geogenius", LEASE_NAME)
    assert run_election(first, second) == [True, False]
    assert kube.get_object(LEASE, "geogenius", LEASE_NAME) == lease


@pytest.mark.parametrize("is_deleted", [True, False])
def test_standby_replaces_leader_that_is_deleted_or_not_ready(kube, create_replica, is_deleted):
    first, second = create_replica("first"), create_replica("second")
    run_election(first, second)
    store_pod(kube, "first", is_ready=False)
    if is_deleted:
        del kube.objects[POD, "first"]
    assert run_election(second, first) == [True, False]
    store_pod(kube, "first", is_ready=True)
    assert run_election(first, second) == [False, True]


def test_one_of_two_concurrent_takeovers_succeeds(kube, create_replica):
    first, second, third = map(create_replica, ["first", "second", "third"])
    run_election(first)
    store_pod(kube, "first", is_ready=False)

    def acquire_lease_after_read(kind):
        if kind == POD:
            kube.on_request = lambda _: None
            third.update_leader()

    kube.on_request = acquire_lease_after_read
    second.update_leader()
    assert (second.is_active, third.is_active) == (False, True)


def test_leader_pauses_while_it_cannot_read_lease(kube, create_replica):
    def refuse_request(_):
        raise KubernetesError("The Kubernetes API did not respond.")

    replica = create_replica("first")
    assert run_election(replica) == [True]
    kube.on_request = refuse_request
    assert run_election(replica) == [False]
    kube.on_request = lambda _: None
    assert run_election(replica) == [True]

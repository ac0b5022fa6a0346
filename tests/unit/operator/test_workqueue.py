from concurrent.futures import ThreadPoolExecutor

from geogenius_operator.runtime.workqueue import WorkQueue


def test_duplicate_key_keeps_earliest_due_time():
    queue = WorkQueue()
    queue.add_key("later", 3600)
    queue.add_key("a", 3600)
    for key in "a", "b", "a":
        queue.add_key(key)
    queue.add_key("b", 3600)
    queue.add_key("c")
    assert [queue.acquire_key() for _ in range(3)] == ["a", "b", "c"]


def test_key_added_while_acquired_is_returned_after_release():
    queue = WorkQueue()
    queue.add_key("a")
    assert queue.acquire_key() == "a"
    queue.add_key("a")
    queue.add_key("b")
    assert queue.acquire_key() == "b"
    assert queue.get_max_processing_seconds() > 0
    queue.release_key("a")
    assert queue.acquire_key() == "a"


def test_blocked_worker_gets_delayed_key_and_none_after_close():
    queue = WorkQueue()
    with ThreadPoolExecutor(1) as worker:
        first_future, second_future = worker.submit(queue.acquire_key), worker.submit(queue.acquire_key)
        queue.add_key("a", 0.01)
        assert first_future.result(timeout=30) == "a"
        queue.close()
        assert second_future.result(timeout=30) is None

"""The limit on concurrent imports. A GeoRelease that waits for a slot has the reason Queued, and no new run yet."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from geogenius.catalog import Database, runs
from geogenius_operator.api.conditions import Reason, ReconcileResult, State
from geogenius_operator.api.resources import RELEASE
from geogenius_operator.controllers.job_startup import QueuedRelease
from geogenius_operator.kube.objects import ResourceKey
from geogenius_operator.runtime.context import OperatorContext
from geogenius_operator.runtime.dispatcher import MAX_REPORTED_QUEUE_POSITION
from geogenius_operator.runtime.resource_cache import CacheEntry, ResourceCache

# For each release that has a run: when its latest run was requeued, or null.
_REQUEUE_TIMES_QUERY = """
SELECT DISTINCT ON (collection_key, release_key)
       collection_key, release_key, CASE WHEN error_reason = %s THEN finished_at END
FROM import_run_status ORDER BY collection_key, release_key, attempt DESC
"""
_NEVER_REQUEUED = datetime.min.replace(tzinfo=UTC)


@contextmanager
def acquire_import_slot(context: OperatorContext, db: Database, key: ResourceKey) -> Iterator[ReconcileResult | None]:
    """Yield None if the resource may register a run in the block, or else a Queued result with its position.

    An advisory lock serializes the registrations of all workers and operator processes of the installation.
    """
    installation, limit = context.installation, context.settings.max_concurrent_imports
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"geogenius slots {installation.name}"])
        free_slot_count = _count_free_slots(context, db)
        queue = _list_queue(context.cache, db, key)
        queue_index = next((index for index, queued in enumerate(queue) if queued.key == key), len(queue))
        if queue_index < free_slot_count:
            yield None
            return
    # The dispatcher does not know which releases were requeued, so it may not have enqueued the first ones.
    context.dispatcher.enqueue_keys(queued.key for queued in queue[:free_slot_count])
    if queue_index < MAX_REPORTED_QUEUE_POSITION:
        position, delay_seconds = f"Number {queue_index + 1} in the queue", 15
    else:
        position, delay_seconds = f"Behind {MAX_REPORTED_QUEUE_POSITION} or more in the queue", 300
    message = f"{position}: the chart's maxConcurrentImports is {limit}."
    yield ReconcileResult(State.RECONCILING, Reason.QUEUED, message, requeue_after_seconds=delay_seconds)


def find_next_queued_release(context: OperatorContext, db: Database, key: ResourceKey) -> QueuedRelease | None:
    """Return the release that would get the slot of `key`: the first in the queue for which no slot is free."""
    queue = [queued for queued in _list_queue(context.cache, db) if queued.key != key]
    return next(iter(queue[_count_free_slots(context, db) :]), None)


def _count_free_slots(context: OperatorContext, db: Database) -> int:
    own_runs = [run for run in runs.list_unsettled_runs(db) if context.installation.parse_owner(RELEASE, run.owner)]
    return max(0, context.settings.max_concurrent_imports - sum(not run.finished for run in own_runs))


def _list_queue(cache: ResourceCache, db: Database, joining_key: ResourceKey | None = None) -> list[QueuedRelease]:
    """Return the GeoReleases that need a slot, including `joining_key`.

    The order is that of `ResourceCache.sort_by_priority`, except that a requeued release is last in its group.
    """
    desired_releases = cache.get_desired_releases()
    rows = db.execute(_REQUEUE_TIMES_QUERY, [Reason.REQUEUED.value])
    requeue_times = {(collection, release): finished_at for collection, release, finished_at in rows}

    def needs_slot(entry: CacheEntry) -> bool:
        release = entry.collection, entry.release
        if entry.key == joining_key or entry.reason == Reason.QUEUED:
            return True
        # On a new database every release needs a slot, including desired ones whose status is not yet Queued.
        may_need_import = release in desired_releases and entry.state is not State.STALLED and not entry.is_suspended
        return may_need_import and release not in requeue_times

    queue = []
    for entry in filter(needs_slot, cache.sort_by_priority(cache.list_entries(RELEASE))):
        release = entry.collection, entry.release
        queue.append(QueuedRelease(entry.key, release in desired_releases, requeue_times.get(release)))
    return sorted(queue, key=lambda queued: (not queued.is_desired, queued.requeued_at or _NEVER_REQUEUED))

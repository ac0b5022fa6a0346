"""Counting the rows that statements examine, also inside SQL functions."""

import json
from contextlib import contextmanager

_ENABLE_AUTO_EXPLAIN = """
    LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_level = notice;
    SET auto_explain.log_nested_statements = on; SET auto_explain.log_format = json;
    SET auto_explain.log_analyze = on; SET auto_explain.log_timing = off"""
_ROW_COUNT_KEYS = "Actual Rows", "Rows Removed by Filter", "Rows Removed by Join Filter"


@contextmanager
def assert_max_examined_rows(db, max_row_count):
    """Assert that no plan node of the block's statements examines more than `max_row_count` rows in all its loops."""
    plans = []

    def collect_plan(notice):
        if "plan:" in notice.message_primary:
            plans.append(json.loads(notice.message_primary.partition("plan:")[2]))

    db.execute(_ENABLE_AUTO_EXPLAIN)
    db.connection.add_notice_handler(collect_plan)
    yield
    db.connection.remove_notice_handler(collect_plan)
    db.execute("SET auto_explain.log_min_duration = -1")
    assert plans
    for plan in plans:
        for node in iter_plan_nodes(plan["Plan"]):
            row_count = node["Actual Loops"] * sum(node.get(key, 0) for key in _ROW_COUNT_KEYS)
            assert row_count <= max_row_count, f"{node | {'Plans': ...}} in {plan['Query Text']}"


def iter_plan_nodes(node):
    yield node
    for child in node.get("Plans", []):
        yield from iter_plan_nodes(child)

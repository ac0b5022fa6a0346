from types import SimpleNamespace

from geogenius.catalog import upgrade_progress


def test_messages_are_limited_to_one_per_interval_and_never_repeated(monkeypatch):
    messages, clock = [], SimpleNamespace(seconds=0)
    monkeypatch.setattr(upgrade_progress, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    report_progress = upgrade_progress.ProgressMessages("maps", messages.append, interval_seconds=15)
    for clock.seconds in range(100):
        if clock.seconds < 20:
            report_progress("copying", {"done": clock.seconds, "total": 1000, "unit": "releases"})
        else:
            report_progress("switching", {"waiting_for": "a reader"})
    assert messages == [
        "Upgrading the schema maps: copying, 0 of 1,000 releases done.",
        "Upgrading the schema maps: copying, 15 of 1,000 releases done.",
        "Upgrading the schema maps: switching, waiting for a reader.",
    ]


def test_short_cleaning_of_a_current_schema_has_no_message():
    messages = []
    upgrade_progress.ProgressMessages("maps", messages.append, interval_seconds=3600)("cleaning", {})
    assert messages == []

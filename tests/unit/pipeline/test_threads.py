import pytest

from geogenius.threads import get_default_thread_count


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_default_thread_count_respects_cgroup_cpu_limit(tmp_path, files, is_limited):
    unlimited_count = get_default_thread_count(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert get_default_thread_count(tmp_path) == (1 if is_limited else unlimited_count)

from geogenius.cli.output import format_metrics


def test_format_metrics_includes_ignored_points():
    assert format_metrics({"areas": 3, "zero_points": 2}) == "3 areas, 2 points at 0, 0 ignored"

"""Benchmarks that compare GeoGenius with baselines. `python -m benchmarks.run --help` lists the groups."""

"""The reconcilers of GeoRelease and GeoPublication. The `*_decision` modules hold their rules as pure functions."""

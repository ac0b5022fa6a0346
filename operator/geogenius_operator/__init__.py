"""The Kubernetes operator, which runs an import Job for each GeoRelease and publishes what GeoPublications name."""

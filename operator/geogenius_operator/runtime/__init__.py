"""The infrastructure that runs the reconcilers: watches, work queues, workers and database connections."""

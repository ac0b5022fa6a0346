"""The import pipeline, which turns a registered run into a verified release. `executor` runs the `phases`."""

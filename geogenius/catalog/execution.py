"""The connection through which an executor changes its run."""

from typing import Any
from uuid import UUID, uuid4

from geogenius.catalog.connection import Database


class Execution:
    """Calls the fenced SQL functions for one run. Its application name lets the catalog terminate its connections."""

    def __init__(self, db: Database, run_id: UUID, executor_id: UUID | None = None) -> None:
        self.run_id = run_id
        self.executor_id = executor_id or uuid4()
        self.db = db.open_connection(f"geogenius executor {self.executor_id}")

    def call_function(self, function: str, *arguments: object) -> Any:
        """Call the SQL `function` with the run id, the executor id and `arguments`."""
        return self.db.call_function(function, self.run_id, self.executor_id, *arguments)

    def open_connection(self) -> "Execution":
        """Open another connection with the same executor id."""
        return Execution(self.db, self.run_id, self.executor_id)

    def close(self) -> None:
        self.db.close()

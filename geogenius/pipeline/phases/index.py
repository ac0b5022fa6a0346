"""The indexing phase: finish loading the run's rows, build their search index, and update the statistics."""

from geogenius.pipeline.context import Context
from geogenius.pipeline.phases.outputs import PhaseOutputs


def index_tables(context: Context, outputs: PhaseOutputs) -> None:
    outputs.loader.wait_for_tasks()
    context.execution.call_function("finish_loading")

"""Running the real command in a process that pauses at the start of a phase."""

import os
import subprocess
import sys
from contextlib import contextmanager

# The notifier sends SIGSTOP to its own process when the phase in the first argument starts.
_PAUSING_SCRIPT = """
import os, signal, sys
from geogenius import adapters, cli

class PausingNotifier:
    def notify(self, event, details):
        if details.get("phase") == sys.argv[1] and event == "phase_advanced":
            os.kill(os.getpid(), signal.SIGSTOP)

original_init = adapters.Notifiers.__init__
adapters.Notifiers.__init__ = lambda self, notifiers: original_init(self, [PausingNotifier()])
cli.main(sys.argv[2:])
"""


@contextmanager
def start_paused_import(phase, builder, *arguments):
    """Yield the process of `geogenius ARGUMENTS`, paused at the start of `phase`. SIGCONT resumes it."""
    command = [sys.executable, "-c", _PAUSING_SCRIPT, phase, *map(str, arguments), "--artifacts", builder.directory]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            yield process
        finally:
            process.kill()

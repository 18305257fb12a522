"""Wall time and peak memory of whole commands, each in a fresh process: `python benchmarks/commands.py`."""

import os
import subprocess
import sys
import tempfile
import time

COMMANDS = [
    "--help",
    "list",
    "run language=dyck language.k=8 model=compiled_rnn",
    "run language=dyck language.k=128 language.m=5 model=compiled_rnn",
    "run suite=quick",
    "run suite=counting",
]


def measure(command: str, folder: str) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    began = time.perf_counter()
    words = [sys.executable, "-m", "langbench", *command.split()]
    process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: langbench {command}")
    return time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    print("| command | seconds | MB |\n|---|--:|--:|")
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes = measure(command, folder)
        print(f"| `langbench {command}` | {seconds:.1f} | {megabytes:.0f} |", flush=True)

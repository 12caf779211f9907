"""Calling a function in a process of its own: another Python, other flags, one thread."""

import os
import pickle
import pkgutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from broker.errors import BrokerError, PermanentError

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


@contextmanager
def started(
    target: str,
    *args: object,
    python: str | Path = sys.executable,
    variables: Mapping[str, str] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `module:function` until it returns or the block ends."""
    command = [python, "-P", "-m", __name__]
    environment = {**os.environ, **ONE_THREAD, **(variables or {})}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:
        try:
            with cast(IO[bytes], process.stdin) as job:
                pickle.dump((target, args), job)
            yield process
        finally:
            process.terminate()


def answer(process: subprocess.Popen[bytes]) -> Any:
    """Wait for what the function returns, or raise what it raised."""
    try:
        result = pickle.load(cast(IO[bytes], process.stdout))
    except EOFError:
        raise PermanentError("a benchmark's process failed: its own words are above.") from None
    if isinstance(result, BrokerError):
        raise result
    return result


def call(target: str, *args: object, **options: Any) -> Any:
    with started(target, *args, **options) as process:
        return answer(process)


def _serve() -> None:
    target, args = pickle.load(sys.stdin.buffer)
    # SuperNNova prints as it works, and that must not get into the answer.
    channel, sys.stdout = sys.stdout.buffer, Path(os.devnull).open("w")  # noqa: SIM115
    try:
        result = pkgutil.resolve_name(target)(*args)
    except BrokerError as error:
        result = error
    pickle.dump(result, channel)
    channel.flush()


if __name__ == "__main__":
    _serve()

"""Signals end a command with one message, and leave no copy of its input."""

import os
import signal
import subprocess
import sys
import time
from textwrap import dedent

import pytest

from cypher.temporary import temporary_folder
from tests.conftest import PROCESS

MESSAGE = "Interrupted. Running the command again is safe.\n"
ENDLESS_SQL = "SELECT max(hash(range)) FROM range(10000000000000)"
# The real entry point, with a command that signals itself at a chosen moment.
COMMAND = """
import os, signal, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from cypher.scratch import scratch
from graphwarden import interrupts
from graphwarden.cli import commands
from graphwarden.cli.main import console

def ctrl_c(delay=None):
    if delay:
        return threading.Timer(delay, ctrl_c).start()
    os.kill(os.getpid(), signal.SIGINT)

def runs(arguments):
    with scratch("Testing", threads=1) as (db, folder):
        (folder / "copy").write_text("private")
{body}
    print("finished", flush=True)
    return None, []

commands.runs, sys.argv[1:] = runs, ["runs"]
interrupts._ending.grace_seconds = {grace}
sys.exit(console())
"""
# What the command does, the seconds that it gets to tidy up, and what it must have printed.
MOMENTS = {
    "in DuckDB": (f"ctrl_c(0.1); db.sql({ENDLESS_SQL!r}).fetchall()", 60, ""),
    # DuckDB looks for signals only while the calling thread has a share of the work.
    "in DuckDB's other threads": (
        f"db.execute('SET threads = 2'); ctrl_c(0.1); db.sql({ENDLESS_SQL!r}).fetchall()",
        0.5,
        "",
    ),
    "in an Arrow reader": (
        f"ctrl_c(0.1); db.sql({ENDLESS_SQL!r}).to_arrow_reader(1).read_all()",
        0.5,
        "",
    ),
    "in native code": (
        "import hashlib; ctrl_c(0.1); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)",
        0.2,
        "",
    ),
    "beside a worker": (
        "with ThreadPoolExecutor(1) as pool: pool.submit(time.sleep, 600); ctrl_c()",
        0.2,
        "",
    ),
    "where Python ignores errors": (
        "type('Dying', (), {'__del__': lambda _: ctrl_c()})(); time.sleep(600)",
        0.2,
        "",
    ),
    "in an import": (
        "(folder / 'slow.py').write_text('import os; os.kill(os.getpid(), 2)')\n"
        "sys.path.append(str(folder)); import slow",
        60,
        "",
    ),
    "twice": ("try: ctrl_c()\nfinally: ctrl_c(); print('tidied', flush=True)", 60, "tidied\n"),
    "when postponed": (
        "with interrupts.postponed(): ctrl_c(); time.sleep(0.3); print('whole', flush=True)\n"
        "print('too far', flush=True)",
        0,
        "whole\n",
    ),
}


def start(arguments, temporary, ignored=None):
    def as_from_a_terminal():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

    return subprocess.Popen(
        arguments,
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=as_from_a_terminal,
        text=True,
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    )


@pytest.mark.parametrize("moment", MOMENTS)
def test_ctrl_c_gives_one_message_at_any_moment(moment, tmp_path):
    body, grace, printed = MOMENTS[moment]
    indented = "\n".join(" " * 8 + line for line in body.splitlines())
    process = start([sys.executable, "-c", COMMAND.format(body=indented, grace=grace)], tmp_path)
    try:
        assert process.communicate(timeout=50) == (printed, MESSAGE)
    finally:
        process.kill()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_python_gets_a_keyboard_interrupt_from_duckdb_and_numba(tmp_path):
    code = f"""
        import os, signal, threading, numba, numpy
        from cypher.scratch import scratch
        from graphwarden.failures import translated

        def in_duckdb():
            with scratch("Testing", threads=1) as (db, _):
                threading.Timer(0.2, os.kill, [os.getpid(), 2]).start()
                db.sql({ENDLESS_SQL!r}).fetchall()

        @numba.njit(nogil=True)
        def spin(flags):
            flags[0] = 1
            while flags[1] == 0:
                numpy.random.random()
            return flags.copy(), flags.copy()

        def in_numba():
            def interrupt():
                while flags[0] == 0:
                    pass
                signal.pthread_kill(threading.main_thread().ident, 2)
                flags[1] = 1

            spin(numpy.ones(2))
            flags = numpy.zeros(2)
            threading.Thread(target=interrupt).start()
            spin(flags)

        for work in (in_duckdb, in_numba):
            try:
                translated()(work)()
            except KeyboardInterrupt:
                print("interrupted")
        """
    process = start([sys.executable, "-c", dedent(code)], tmp_path)
    try:
        assert process.communicate(timeout=50) == ("interrupted\n" * 2, "")
    finally:
        process.kill()


@pytest.fixture
def loading(env_file, name, tmp_path):
    """Start a load that has a working folder, and waits for its standard input."""
    processes = []

    def start_load(ignored=None):
        earlier = set(tmp_path.glob("*/content/*"))
        arguments = ["load", "-", "--dataset", name, "--dry-run", "--env-file", env_file]
        processes.append(process := start([*PROCESS, *arguments], tmp_path, ignored))
        while not set(tmp_path.glob("*/content/*")) - earlier:
            assert process.poll() is None
            time.sleep(0.02)
        return process

    yield start_load
    for process in processes:
        process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_leaves_no_copy(loading, number, tmp_path):
    process = loading()
    process.send_signal(number)
    assert process.wait(50) in (-number, 128 + number)
    assert (process.stderr.read().endswith(MESSAGE), list(tmp_path.iterdir())) == (True, [])


@pytest.mark.slow
def test_the_next_command_removes_only_what_a_killed_one_left(loading, tmp_path):
    (users := tmp_path / "graphwarden-results").mkdir()
    live = loading(ignored=signal.SIGHUP)
    with temporary_folder(tmp_path):
        kept = set(tmp_path.iterdir())
        killed = loading()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.iterdir())) == 4
        start([*PROCESS, "report"], tmp_path).communicate()
        assert set(tmp_path.iterdir()) == kept
    live.send_signal(signal.SIGHUP)  # as under nohup
    live.communicate("source,target\na,b\n", timeout=50)
    assert (live.returncode, list(tmp_path.iterdir())) == (0, [users])

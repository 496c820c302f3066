"""Ending a command with one message on Ctrl-C, SIGTERM or SIGHUP, whatever it is doing.

The first signal raises KeyboardInterrupt, so that the command can tidy up. That alone is not
enough: libraries swallow it or turn it into errors of their own, compiled code does not see it, and
worker threads run on. So the process ends after a short grace in any case. That is safe, as every
command must survive being killed.
"""

import atexit
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
MESSAGE = "Interrupted. Running the command again is safe."
_RESET_TERMINAL = b"\r\x1b[2K\x1b[?25h"  # erase a progress bar, and show the cursor that it hid
_GRACE_SECONDS, _STDERR = 3.0, 2


class _Ending:
    """What the main thread and the watchdog share."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self.grace_seconds = _GRACE_SECONDS
        self.is_finished = self.is_postponed = False
        self.clean_ups: list[Callable[[], None]] = []
        self.may_exit = threading.RLock()
        self._unannounced = threading.Lock()

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        """A further signal changes nothing: it would only break off the tidying up."""
        if self.signal_number is not None:
            return
        self.signal_number = number
        self.announce()
        if self.is_postponed:
            return
        # A native module that is interrupted while it initialises may abort the process.
        if self.is_finished or _is_importing(frame):
            self.exit(number)
        raise KeyboardInterrupt

    def watch(self, wakeup: int) -> None:
        """Python writes each signal to this pipe, even while the main thread is in native code."""
        while (number := os.read(wakeup, 1)[0]) not in _SIGNALS:
            pass
        signalled = time.monotonic()
        while time.monotonic() < signalled + self.grace_seconds:
            time.sleep(0.05)
        self.exit(number)

    def announce(self) -> None:
        """Print the message once. What libraries say about being interrupted is not shown."""
        if self._unannounced.acquire(blocking=False):
            with suppress(OSError):  # after SIGHUP, the terminal is gone
                stderr = os.dup(_STDERR)
                os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
                os.write(stderr, _RESET_TERMINAL * os.isatty(stderr) + f"{MESSAGE}\n".encode())

    def exit(self, number: int) -> None:
        """Skip the interpreter's shutdown, which would wait for every worker thread."""
        with self.may_exit:
            try:
                self.announce()
                for clean_up in self.clean_ups:
                    clean_up()
                # A supervisor counts a death by its own signal as a clean stop.
                if number != signal.SIGINT and _is_main_thread():
                    signal.signal(number, signal.SIG_DFL)
                    signal.raise_signal(number)
            finally:
                os._exit(128 + number)


_ending = _Ending()


@contextmanager
def handled() -> Iterator[None]:
    """Take over the signals for the rest of this process. After one, the block never returns."""
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _ending.on_signal)
    try:
        if os.name == "posix":
            reading, writing = os.pipe()
            os.set_blocking(writing, False)
            signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
            threading.Thread(target=_ending.watch, args=[reading], daemon=True).start()
        atexit.register(_ignore_signals)
        yield
    finally:
        _ending.is_finished = True
        if _ending.signal_number is not None:
            _ending.exit(_ending.signal_number)


def before_exit(clean_up: Callable[[], None]) -> None:
    """Have this done even if the command gets no time to tidy up."""
    if clean_up not in _ending.clean_ups:
        _ending.clean_ups.append(clean_up)


@contextmanager
def grace(seconds: float) -> Iterator[None]:
    """Give this block longer to tidy up after a signal."""
    usual, _ending.grace_seconds = _ending.grace_seconds, seconds
    try:
        yield
    finally:
        _ending.grace_seconds = usual


@contextmanager
def postponed() -> Iterator[None]:
    """Let a signal take effect only after this block, which must not be left half done."""
    if not _is_main_thread():
        with _ending.may_exit:
            yield
        return
    was_postponed, earlier_signal = _ending.is_postponed, _ending.signal_number
    _ending.is_postponed = True
    try:
        with _ending.may_exit:
            yield
    finally:
        _ending.is_postponed = was_postponed
    if _ending.signal_number != earlier_signal and not was_postponed:
        raise KeyboardInterrupt


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def _ignore_signals() -> None:
    """The work is done. Python would restore the default handlers while it unloads modules."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)

"""What ends a search early, which is a time limit or Ctrl-C; and its progress display."""

import math
import signal
import sys
import threading
import time
from types import TracebackType
from typing import Any, Self

# Without a terminal, progress is plain lines, at most one in this many seconds.
_LINE_SECONDS = 2.0
# Finishing a model may take this long, however late the search ended.
_GRACE_SECONDS = 0.5
# `timeout` signals a process and then its group, which is one request and not two.
_ECHO_SECONDS = 1.0


class Termination:
    """Inside the `with`, SIGTERM does what Ctrl-C does. It is for a program, such as the command.

    A handler that is there already, or an order to ignore the signal, stays.
    """

    def __init__(self) -> None:
        self._came_at = -math.inf

    @property
    def came(self) -> bool:
        return self._came_at > -math.inf

    def __call__(self, *_: Any) -> None:
        if time.monotonic() - self._came_at > _ECHO_SECONDS:
            self._came_at = time.monotonic()
            raise KeyboardInterrupt

    def __enter__(self) -> Self:
        self._is_set = _is_main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if self._is_set:
            signal.signal(signal.SIGTERM, self)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_set:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class SearchControl:
    """A search calls `should_stop` often and `report` as it goes, and then returns its best.

    Inside the `with`, a first Ctrl-C only sets `interrupted`; a second raises as usual.
    A program's own signal handlers are left in place.
    """

    def __init__(self, time_limit: float | None, verbose: bool) -> None:
        self.began = time.monotonic()
        self._end = math.inf if time_limit is None else self.began + time_limit
        self.deadline = self._end  # of the search
        self.interrupted = False
        self.timed_out = False
        self._verbose, self._next_line, self._unsaid = verbose, 0.0, ""
        self._bar: Any = None
        self._handlers: dict[int, Any] = {}

    def should_stop(self) -> bool:
        if time.monotonic() >= self.deadline:
            self.timed_out = True
        return self.was_cut_short

    def set_aside(self, seconds: float) -> None:
        """End the search this much sooner, to finish in time. It keeps at least half the limit."""
        self.deadline = self._end - min(seconds, (self._end - self.began) / 2)

    def checks_end(self, share: float = 1) -> float:
        """When a check that may be thorough or brief must end, given this `share` of the time."""
        now = time.monotonic()
        return now + share * (
            _GRACE_SECONDS + (0 if self.interrupted else max(self.deadline - now, 0))
        )

    def affordable(self, count: int, seconds_each: float) -> int:
        """How many of `count` parts of a model there is time to finish: at least one."""
        left = max(self._end - time.monotonic(), 0) + _GRACE_SECONDS
        if count > 1 and count * seconds_each > left:
            self.timed_out = True
            return max(int(left / seconds_each), 1)
        return count

    @property
    def was_cut_short(self) -> bool:
        return self.timed_out or self.interrupted

    def report(self, done: float, text: str) -> None:
        """Say that the share `done` of the work is finished."""
        if not self._verbose:
            return
        elapsed = time.monotonic() - self.began
        done = min(max(done, elapsed / max(self.deadline - self.began, 1e-9)), 1)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done, description=text)
        elif elapsed >= self._next_line:
            self._next_line, self._unsaid = elapsed + _LINE_SECONDS, ""
            left = f", about {elapsed * (1 - done) / done:.0f} s left" if 0.05 < done < 1 else ""
            print(f"{text} ({elapsed:.1f} s{left})", file=sys.stderr, flush=True)
        else:
            self._unsaid = f"{text} ({elapsed:.1f} s)"

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM) if _is_main_thread() else ():
            handler = signal.getsignal(number)
            if handler is signal.default_int_handler or isinstance(handler, Termination):
                self._handlers[number] = handler
                signal.signal(number, self._interrupt)
        if self._verbose and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True)
            self._bar.add_task("starting", total=1)
            self._bar.start()
        return self

    def _interrupt(self, number: int, frame: Any) -> None:
        try:
            self._handlers[number](number, frame)
        except KeyboardInterrupt:
            if self.interrupted:
                raise
            self.interrupted = True

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:  # fmt: skip
        if self._bar is not None:
            self._bar.stop()
        if self._unsaid:
            print(self._unsaid, file=sys.stderr, flush=True)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

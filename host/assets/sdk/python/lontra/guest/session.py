"""The one plugin of this instance, and what surrounds each call into it."""

import decimal
import json
import logging
import random
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world.imports.lontra.plugin_v1 import counter, log

from .. import config
from ..errors import Error, describe
from ..host import Counter
from ..values import DECIMAL_DIGITS

P = ParamSpec("P")
T = TypeVar("T")

plugin_class: Any = None
plugin: Any = None
_counters: dict[Counter, int] = {}


def exported(call: Callable[P, T]) -> Callable[P, T]:
    @wraps(call)
    def guarded(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return call(*arguments, **named)
        except BaseException as error:
            failure = _encodable(describe(error))
        finally:
            _flush()
        raise Err(failure)

    return guarded


def _flush() -> None:
    for count, number in _counters.items():
        if count.pending:
            counter.add(number, count.pending)
            count.pending = 0
    sys.stdout.flush()
    sys.stderr.flush()


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


class Setup:
    @exported
    def configure(self, text: str) -> None:
        global plugin
        # The build took a snapshot of the generator, so every instance would draw the same numbers.
        random.seed()
        decimal.getcontext().prec = DECIMAL_DIGITS
        plugin = config.load(plugin_class, json.loads(text))
        Counter._too_late = True
        for count in Counter._made:
            try:
                _counters[count] = counter.declare(str(count.name))
            except Err as refusal:
                raise Error(refusal.value) from None


class HostLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if plugin_class is None:
            # The module is being imported by the build, where there is no daemon.
            print(self.format(record), file=sys.stderr)
            return
        steps = sum(record.levelno >= level for level in (logging.INFO, logging.WARNING, logging.ERROR))
        log.write(log.Level(steps), _encodable(self.format(record)))

"""Runs during the build, which imports the plugin and then takes a snapshot of the interpreter.

A running plugin has no files, so whatever it will import must be in that snapshot.
"""

import contextlib
import dis
import gc
import importlib
import importlib.util
import inspect
import logging
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType

from wit_world.exports.lontra.plugin_v1 import setup

from .. import interfaces
from ..errors import Error
from . import session

_INTERFACES = {
    "filter": interfaces.Filter,
    "compute": interfaces.Compute,
    "processor": interfaces.Processor,
    "file-resolver": interfaces.FileResolver,
    "field-groups": interfaces.FieldGroups,
    "view": interfaces.View,
}
# What the standard library imports on first use.
_ENCODINGS = ["ascii", "latin_1", "cp1252", "idna", "unicode_escape", "utf_8_sig", "utf_16", "utf_16_be", "utf_16_le"]
_LATE = ["_strptime", "unicodedata", "annotationlib", "warnings", *(f"encodings.{name}" for name in _ENCODINGS)]
_COMMAND_LINES = ("main", "_main", "test", "_test")
_IMPORT_NAME = dis.opmap["IMPORT_NAME"]


def load() -> None:
    """Registers a class for each interface that the plugin implements."""
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[session.HostLog()])
    loaded_before = set(sys.modules)
    plugin_class = _find(importlib.import_module("plugin"))
    _import_late_modules(loaded_before)
    implemented = {name: base for name, base in _INTERFACES.items() if issubclass(plugin_class, base)}
    if set(implemented) != {name for name in _INTERFACES if importlib.util.find_spec(_module(name), setup.__package__)}:
        # `lontra plugin build` reads this, and builds again.
        raise Error(f"lontra-interfaces: {' '.join(implemented)};")
    setup.guest(session.Setup)
    for name, base in implemented.items():
        implementation = getattr(importlib.import_module(_module(name), __package__), base.__name__)
        importlib.import_module(_module(name), setup.__package__).guest(implementation)
    importlib.import_module(".lookup", __package__)
    session.plugin_class = plugin_class
    sys.stdout.flush()
    gc.collect()
    gc.freeze()


def _module(interface: str) -> str:
    return f".{interface.replace('-', '_')}"


def _find(module: ModuleType) -> type:
    bases = tuple(_INTERFACES.values())
    classes = {cls for cls in vars(module).values() if isinstance(cls, type) and issubclass(cls, bases)} - {*bases}
    leaves = [cls for cls in classes if not any(cls in other.__mro__[1:] for other in classes)]
    if not leaves:
        raise Error(f"plugin.py has no class that inherits from {', '.join(base.__name__ for base in bases)}")
    if len(leaves) > 1:
        names = " and ".join(sorted(cls.__name__ for cls in leaves))
        raise Error(f"plugin.py has the plugins {names}: keep one, or add a class that inherits from them all")
    (found,) = leaves
    if lacking := getattr(found, "__abstractmethods__", None):
        raise Error(f"`{found.__name__}` has no method `{'` or `'.join(sorted(lacking))}`")
    for name, _ in inspect.getmembers(found, inspect.iscoroutinefunction):
        raise Error(f"`{found.__name__}.{name}` cannot be async")
    return found


def _import_late_modules(loaded_before: set[str]) -> None:
    """Follows the `import` statements inside functions, of each module that the plugin brought in.

    In the standard library it takes one step, or it would bring in nearly all of that.
    """
    seen, fresh = set(loaded_before), [name for name in sys.modules if name not in loaded_before]
    while fresh:
        seen.update(fresh)
        for name in fresh:
            _import_from_functions(sys.modules.get(name))
        fresh = [name for name in sys.modules if name not in seen and name.split(".")[0] not in sys.stdlib_module_names]
    for name in _LATE:
        importlib.import_module(name)


def _import_from_functions(module: ModuleType | None) -> None:
    spec = getattr(module, "__spec__", None)
    if spec is None or not hasattr(spec.loader, "get_code") or not (code := spec.loader.get_code(spec.name)):
        return
    for function in _nested(code):
        if _IMPORT_NAME not in function.co_code[::2] or function.co_name in _COMMAND_LINES:
            continue
        steps = [step for step in dis.get_instructions(function) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opcode == _IMPORT_NAME:
                # One that fails may be optional, or on a path that the plugin never takes.
                with contextlib.suppress(Exception, SystemExit):
                    __import__(step.argval, vars(module), None, members.argval, level.argval)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)

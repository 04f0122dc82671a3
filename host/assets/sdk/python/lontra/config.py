"""Makes a plugin from its config, which is checked against the annotations of its fields.

No message quotes a value, which may be a secret.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from .errors import Error

_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false", NoneType: "left out"}


def load(cls: Any, config: dict[str, Any], within: str = "") -> Any:
    fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
    for key in config:
        if key not in fields:
            known = f"the keys are `{'`, `'.join(fields)}`" if fields else "it takes none"
            raise Error(f"the config has an unknown key `{within}{key}`; {known}")
    for key, field in fields.items():
        if key not in config and field.default is field.default_factory is dataclasses.MISSING:
            raise Error(f"the config lacks the key `{within}{key}`")
    hints = get_type_hints(cls)
    return cls(**{key: _fit(value, hints[key], within + key) for key, value in config.items()})


def _fit(value: Any, hint: Any, key: str) -> Any:
    def require(holds: bool, wanted: str) -> None:
        if not holds:
            raise Error(f"the config's `{key}` must be {wanted}")

    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        refusals = []
        for choice in arguments:
            try:
                return _fit(value, choice, key)
            except Error as refusal:
                refusals.append(refusal)
        raise refusals[0]
    if origin is Literal:
        require(value in arguments, "one of " + ", ".join(f"`{choice}`" for choice in arguments))
    elif origin in (list, Sequence, set, frozenset):
        require(isinstance(value, list), "a list")
        items = [_fit(item, arguments[0] if arguments else Any, f"{key}[{at}]") for at, item in enumerate(value)]
        return items if origin is Sequence else origin(items)
    elif origin in (dict, Mapping):
        require(isinstance(value, dict), "a table")
        return {name: _fit(item, arguments[1] if arguments else Any, f"{key}.{name}") for name, item in value.items()}
    elif dataclasses.is_dataclass(origin):
        require(isinstance(value, dict), "a table")
        return load(origin, value, f"{key}.")
    elif origin is Decimal:
        try:
            return Decimal(str(value))
        except InvalidOperation:
            require(False, "a number")
    elif origin is float and type(value) is int:
        return float(value)
    elif origin in _NAMES:
        require(type(value) is origin, _NAMES[origin])
    elif origin not in (Any, object):
        raise Error(f"the field `{key}` has a type that a config cannot give: convert it in `__post_init__`")
    return value

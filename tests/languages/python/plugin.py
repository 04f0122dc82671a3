"""Sets the column `out`, of the config's type, to the config's expression. So one build serves every check."""

import logging
import random
import uuid
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, Literal
from zoneinfo import ZoneInfo

import dateutil.parser
import markupsafe
from base import Base
from lontra import Error, Plan, RawDate, Row, Table

TOKYO = ZoneInfo("Asia/Tokyo")
IN_SCOPE = [uuid, logging, UTC, date, datetime, timedelta, timezone, Decimal, dateutil, markupsafe, Error, RawDate]


@dataclass
class Nested:
    level: Literal["low", "high"]


def late_import() -> str:
    import colorsys

    return colorsys.__name__


def fail(error: Exception) -> None:
    raise error


class Probe(Base):
    value: str
    type: str = "text"
    reads: list[str] = field(default_factory=list)
    nested: Nested | None = None

    def __post_init__(self) -> None:
        self.drawn = random.random()

    def plan(self, table: Table) -> Plan:
        return Plan(reads=self.reads, writes={"out": self.type})

    def compute(self, row: Row) -> dict[str, Any]:
        return {"OUT": eval(self.value)}

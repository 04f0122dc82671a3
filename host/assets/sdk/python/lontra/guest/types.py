"""Between the WIT's table definitions and the SDK's."""

from collections.abc import Mapping, Sequence

from wit_world.imports.lontra.plugin_v1 import types as wit

from ..errors import Error
from ..tables import INTEGER_BYTES, Column, Table, TableName, Type

_INTEGERS = {size: name for name, size in INTEGER_BYTES.items()}
_PLAIN: dict[str, wit.ColumnType] = {
    "year": wit.ColumnType_Year(),
    "float": wit.ColumnType_Float(),
    "double": wit.ColumnType_Double(),
    "date": wit.ColumnType_Date(),
    "json": wit.ColumnType_Json(),
    "binary": wit.ColumnType_Binary(),
    "geometry": wit.ColumnType_Geometry(),
    "vector": wit.ColumnType_Vector(),
}


def table_of(table: wit.Table) -> Table:
    columns = tuple(map(column_of, table.columns))
    key = None if table.primary_key is None else tuple(columns[index].name for index in table.primary_key)
    name, target = (TableName(name.database, name.table) for name in (table.name, table.target))
    return Table(name, target, columns, key, dict(table.attributes))


def column_of(column: wit.Column) -> Column:
    return Column(column.name, _type_of(column.kind), column.generated, dict(column.attributes))


def _type_of(kind: wit.ColumnType) -> Type:
    match kind:
        case wit.ColumnType_SignedInt(size):
            return Type(_INTEGERS[size])
        case wit.ColumnType_UnsignedInt(size):
            return Type(_INTEGERS[size], unsigned=True)
        case wit.ColumnType_Bit(bits):
            return Type("bit", precision=bits)
        case wit.ColumnType_Decimal(digits):
            return Type("decimal", precision=digits.precision, scale=digits.scale)
        case wit.ColumnType_Time(scale):
            return Type("time", scale=scale)
        case wit.ColumnType_Datetime(scale):
            return Type("datetime", scale=scale)
        case wit.ColumnType_Timestamp(scale):
            return Type("timestamp", scale=scale)
        case wit.ColumnType_Text(text):
            return Type("text", charset=text.charset, collation=text.collation)
        case wit.ColumnType_Enumeration(labels):
            return Type("enum", labels=tuple(labels))
        case wit.ColumnType_Set(labels):
            return Type("set", labels=tuple(labels))
        case wit.ColumnType_Other(name):
            return Type("other", server_name=name)
    return Type(next(name for name, plain in _PLAIN.items() if plain == kind))


def wit_type(kind: Type) -> wit.ColumnType:
    if not (0 <= kind.precision <= 65 and 0 <= kind.scale <= 30):
        raise Error(f"a {kind.name} cannot have so many digits")
    match kind.name:
        case name if name in INTEGER_BYTES:
            return (wit.ColumnType_UnsignedInt if kind.unsigned else wit.ColumnType_SignedInt)(INTEGER_BYTES[name])
        case "bit":
            return wit.ColumnType_Bit(kind.precision)
        case "decimal":
            return wit.ColumnType_Decimal(wit.DecimalType(kind.precision, kind.scale))
        case "time":
            return wit.ColumnType_Time(kind.scale)
        case "datetime":
            return wit.ColumnType_Datetime(kind.scale)
        case "timestamp":
            return wit.ColumnType_Timestamp(kind.scale)
        case "text":
            return wit.ColumnType_Text(wit.TextType(kind.charset, kind.collation))
        case "enum":
            return wit.ColumnType_Enumeration(list(kind.labels))
        case "set":
            return wit.ColumnType_Set(list(kind.labels))
        case "other":
            return wit.ColumnType_Other(kind.server_name)
        case name if name in _PLAIN:
            return _PLAIN[name]
    raise Error(f"`{kind.name}` is not the name of a type")


def names_in(columns: Sequence[str], what: str) -> list[str]:
    """One name alone would be taken for its letters."""
    names = list(columns)
    if isinstance(columns, str) or not all(isinstance(name, str) for name in names):
        raise Error(f"{what} must be a list of column names")
    return names


def types_in(columns: Mapping[str, str | Type]) -> dict[str, Type]:
    if not (isinstance(columns, Mapping) and all(isinstance(name, str) for name in columns)):
        raise Error('written columns must be a dict of names and types, such as {"email": "text"}')
    return {name: Type.of(kind) for name, kind in columns.items()}


def written(columns: dict[str, Type]) -> list[wit.WrittenColumn]:
    return [wit.WrittenColumn(name, wit_type(kind)) for name, kind in columns.items()]

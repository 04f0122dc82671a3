package lontra

import (
	"slices"
	"strings"

	witTypes "lontra/internal/abi/types"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

// TypeKind is a column's SQL type, without its size.
type TypeKind uint8

// In the order of the WIT's column-type.
const (
	TypeInt TypeKind = iota
	TypeUint
	TypeBit
	TypeYear
	TypeFloat
	TypeDouble
	TypeDecimal
	TypeDate
	TypeTime
	TypeDatetime
	TypeTimestamp
	TypeText
	TypeEnum
	TypeSet
	TypeJSON
	TypeBinary
	TypeGeometry
	TypeVector
	TypeOther
)

// Type is a column's SQL type.
type Type struct {
	Kind TypeKind
	// The bytes of an integer, the bits of a BIT, or the precision of a DECIMAL.
	Size uint8
	// The digits after the point, of a DECIMAL or a time.
	Scale uint8
	// Of text. Empty if unknown, or to leave the choice to the daemon.
	Charset, Collation string
	Labels             []string
	// The server's name for another type.
	Name string
}

// Common types, for [Plan.Write].
var (
	BigInt         = Type{Kind: TypeInt, Size: 8}
	BigIntUnsigned = Type{Kind: TypeUint, Size: 8}
	Double         = Type{Kind: TypeDouble}
	Date           = Type{Kind: TypeDate}
	Text           = Type{Kind: TypeText}
	JSON           = Type{Kind: TypeJSON}
	Blob           = Type{Kind: TypeBinary}
)

func Decimal(precision, scale uint8) Type {
	return Type{Kind: TypeDecimal, Size: precision, Scale: scale}
}
func Datetime(fraction uint8) Type { return Type{Kind: TypeDatetime, Scale: fraction} }

type Column struct {
	Name string
	Type Type
	// The server computes it.
	Generated bool
}

type TableName struct{ Database, Table string }

func (n TableName) String() string { return n.Database + "." + n.Table }

// Table is one version of a table, as the plugins before this one left it.
type Table struct {
	// On the source, and as the config names it on the target.
	Name, Target TableName
	Columns      []Column
	// The primary key, as indexes in Columns. Nil if the daemon does not know it.
	Key []int
}

// Column finds a column in any letter case, or gives nil.
func (t *Table) Column(name string) *Column {
	if index := t.find(name); index >= 0 {
		return &t.Columns[index]
	}
	return nil
}

func (t *Table) find(name string) int {
	return slices.IndexFunc(t.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) })
}

func (t *Table) index(name string) uint32 {
	index := t.find(name)
	if index < 0 {
		panic(misused("the table has no column `%s`", name))
	}
	return uint32(index)
}

// What the host sent lasts only for the call, so every string is copied.
func tableFrom(sent wit.Table) *Table {
	table := &Table{Name: nameFrom(sent.Name), Target: nameFrom(sent.Target)}
	for _, column := range sent.Columns {
		table.Columns = append(table.Columns, Column{strings.Clone(column.Name), typeFrom(column.Kind), column.Generated})
	}
	if sent.PrimaryKey.Tag() == witTypes.OptionSome {
		table.Key = mapped(sent.PrimaryKey.Some(), func(index uint32) int { return int(index) })
	}
	return table
}

func nameFrom(sent wit.TableName) TableName {
	return TableName{strings.Clone(sent.Database), strings.Clone(sent.Table)}
}

func typeFrom(sent wit.ColumnType) Type {
	t := Type{Kind: TypeKind(sent.Tag())}
	switch t.Kind {
	case TypeInt:
		t.Size = sent.SignedInt()
	case TypeUint:
		t.Size = sent.UnsignedInt()
	case TypeBit:
		t.Size = sent.Bit()
	case TypeDecimal:
		t.Size, t.Scale = sent.Decimal().Precision, sent.Decimal().Scale
	case TypeTime:
		t.Scale = sent.Time()
	case TypeDatetime:
		t.Scale = sent.Datetime()
	case TypeTimestamp:
		t.Scale = sent.Timestamp()
	case TypeText:
		t.Charset, t.Collation = strings.Clone(sent.Text().Charset.Some()), strings.Clone(sent.Text().Collation.Some())
	case TypeEnum:
		t.Labels = mapped(sent.Enumeration(), strings.Clone)
	case TypeSet:
		t.Labels = mapped(sent.Set(), strings.Clone)
	case TypeOther:
		t.Name = strings.Clone(sent.Other())
	}
	return t
}

func (t Type) toWit() wit.ColumnType {
	switch t.Kind {
	case TypeInt:
		return wit.MakeColumnTypeSignedInt(t.Size)
	case TypeUint:
		return wit.MakeColumnTypeUnsignedInt(t.Size)
	case TypeBit:
		return wit.MakeColumnTypeBit(t.Size)
	case TypeYear:
		return wit.MakeColumnTypeYear()
	case TypeFloat:
		return wit.MakeColumnTypeFloat()
	case TypeDouble:
		return wit.MakeColumnTypeDouble()
	case TypeDecimal:
		return wit.MakeColumnTypeDecimal(wit.DecimalType{Precision: t.Size, Scale: t.Scale})
	case TypeDate:
		return wit.MakeColumnTypeDate()
	case TypeTime:
		return wit.MakeColumnTypeTime(t.Scale)
	case TypeDatetime:
		return wit.MakeColumnTypeDatetime(t.Scale)
	case TypeTimestamp:
		return wit.MakeColumnTypeTimestamp(t.Scale)
	case TypeText:
		charset, collation := someIf(t.Charset != "", t.Charset), someIf(t.Collation != "", t.Collation)
		return wit.MakeColumnTypeText(wit.TextType{Charset: charset, Collation: collation})
	case TypeEnum:
		return wit.MakeColumnTypeEnumeration(t.Labels)
	case TypeSet:
		return wit.MakeColumnTypeSet(t.Labels)
	case TypeJSON:
		return wit.MakeColumnTypeJson()
	case TypeBinary:
		return wit.MakeColumnTypeBinary()
	case TypeGeometry:
		return wit.MakeColumnTypeGeometry()
	case TypeVector:
		return wit.MakeColumnTypeVector()
	default:
		return wit.MakeColumnTypeOther(t.Name)
	}
}

func someIf[T any](present bool, value T) witTypes.Option[T] {
	if present {
		return witTypes.Some(value)
	}
	return witTypes.None[T]()
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

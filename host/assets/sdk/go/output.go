package lontra

import (
	"math"
	"reflect"
	"time"

	processor "lontra/internal/wit/imports/lontra_plugin_processor"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

// Output takes the new values for one row image.
type Output struct {
	columns []builder
	index   uint32
}

// Set takes nil for NULL, a bool, an integer, a float, a string, a []byte or a time.Time. The value must suit the
// type that the plan gave the column.
func (o *Output) Set(column string, value any) {
	for i := range o.columns {
		b := &o.columns[i]
		if b.name != column {
			continue
		}
		if b.count < o.index {
			b.skipTo(o.index)
		}
		if b.count > o.index {
			panic(misused("`%s` was set twice, or after that of a later change", b.name))
		}
		if !b.add(value) {
			panic(misused("`%s` was given a value of type %v, which its type cannot hold", b.name, reflect.TypeOf(value)))
		}
		return
	}
	panic(misuse("the plan does not write `" + column + "`"))
}

// builder is one column on its way to the host.
type builder struct {
	name    string
	kind    Type
	carrier uint8
	count   uint32

	signed   []int64
	unsigned []uint64
	doubles  []float64
	offsets  []uint32
	data     []byte
	// Indexes of rows.
	nulls, absent []uint32
}

func builderFor(column Column) builder {
	b := builder{name: column.Name, kind: column.Type, offsets: []uint32{0}}
	switch kind := column.Type.Kind; {
	case kind == TypeInt:
		b.carrier = wit.Values_Signed
	case kind <= TypeYear:
		b.carrier = wit.Values_Unsigned
	case kind <= TypeDouble:
		b.carrier = wit.Values_Doubles
	case kind <= TypeJSON:
		b.carrier = wit.Values_Text
	default:
		b.carrier = wit.Values_Bytes
	}
	return b
}

// reserve spares the column most of its growing.
func (b *builder) reserve(rows uint32, bytes int) {
	switch b.carrier {
	case wit.Values_Signed:
		b.signed = make([]int64, 0, rows)
	case wit.Values_Unsigned:
		b.unsigned = make([]uint64, 0, rows)
	case wit.Values_Doubles:
		b.doubles = make([]float64, 0, rows)
	default:
		b.offsets, b.data = make([]uint32, 1, rows+1), make([]byte, 0, bytes)
	}
}

// add is false if the column cannot hold the value.
func (b *builder) add(value any) bool {
	switch value := value.(type) {
	case string:
		return addPacked(b, value)
	case []byte:
		return addPacked(b, value)
	case int64:
		return b.addInteger(uint64(value), value < 0)
	case nil:
		b.nulls = append(b.nulls, b.count)
		return b.addBlank()
	case time.Time:
		return b.addTime(value)
	}
	switch value := reflect.ValueOf(value); {
	case value.CanInt():
		return b.addInteger(uint64(value.Int()), value.Int() < 0)
	case value.CanUint():
		return b.addInteger(value.Uint(), false)
	case value.CanFloat():
		return b.addDouble(value.Float())
	case value.Kind() == reflect.Bool && value.Bool():
		return b.addInteger(1, false)
	case value.Kind() == reflect.Bool:
		return b.addInteger(0, false)
	case value.Kind() == reflect.String:
		return addPacked(b, value.String())
	default:
		return value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8 && addPacked(b, value.Bytes())
	}
}

func (b *builder) addInteger(bits uint64, negative bool) bool {
	switch {
	case b.carrier == wit.Values_Signed && negative == (int64(bits) < 0):
		b.signed = append(b.signed, int64(bits))
	case b.carrier == wit.Values_Unsigned && !negative:
		b.unsigned = append(b.unsigned, bits)
	default:
		return false
	}
	b.count++
	return true
}

func (b *builder) addDouble(value float64) bool {
	if b.carrier != wit.Values_Doubles || math.IsNaN(value) || math.IsInf(value, 0) {
		return false
	}
	b.doubles = append(b.doubles, value)
	b.count++
	return true
}

func addPacked[T string | []byte](b *builder, value T) bool {
	if b.carrier < wit.Values_Text {
		return false
	}
	b.data = append(b.data, value...)
	b.offsets = append(b.offsets, uint32(len(b.data)))
	b.count++
	return true
}

// A DATE or a DATETIME has no zone, so it takes the time as its own zone shows it.
func (b *builder) addTime(moment time.Time) bool {
	layout := time.DateTime
	if b.kind.Scale > 0 {
		layout += ".000000"[:1+b.kind.Scale]
	}
	switch b.kind.Kind {
	case TypeDate:
		return addPacked(b, moment.Format(time.DateOnly))
	case TypeDatetime:
		return addPacked(b, moment.Format(layout))
	default:
		return b.kind.Kind == TypeTimestamp && addPacked(b, moment.UTC().Format(layout))
	}
}

func (b *builder) addBlank() bool {
	return addPacked(b, "") || b.addInteger(0, false) || b.addDouble(0)
}

func (b *builder) skipTo(count uint32) {
	for b.count < count {
		b.absent = append(b.absent, b.count)
		b.addBlank()
	}
}

// finish makes the rows that it lacks absent.
func (b *builder) finish(count uint32) processor.ImageColumn {
	b.skipTo(count)
	cells := wit.Cells{Nulls: bitmapOf(b.nulls, count)}
	switch b.carrier {
	case wit.Values_Signed:
		cells.Values = wit.MakeValuesSigned(b.signed)
	case wit.Values_Unsigned:
		cells.Values = wit.MakeValuesUnsigned(b.unsigned)
	case wit.Values_Doubles:
		cells.Values = wit.MakeValuesDoubles(b.doubles)
	case wit.Values_Text:
		cells.Values = wit.MakeValuesText(wit.Packed{Offsets: b.offsets, Data: b.data})
	default:
		cells.Values = wit.MakeValuesBytes(wit.Packed{Offsets: b.offsets, Data: b.data})
	}
	return processor.ImageColumn{Cells: cells, Absent: bitmapOf(b.absent, count)}
}

func bitmapOf(indexes []uint32, count uint32) bitmap {
	if len(indexes) == 0 {
		return nil
	}
	bits := newBitmap(count)
	for _, index := range indexes {
		bits.set(index)
	}
	return bits
}

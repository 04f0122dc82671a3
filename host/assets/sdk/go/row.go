package lontra

import (
	"slices"
	"time"

	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

// Row is one row image. It moves on when the method that got it returns, but the values that it gives may be kept.
//
// Asking for a type that a value does not fit, NULL included, panics.
type Row struct {
	// Plan is nil in a row that a lookup found.
	Plan *Plan

	names   []readName
	columns []reader
	index   uint32
}

// reader is a copy of one column, since what the host sent lasts only for the call.
type reader struct {
	carrier       uint8
	signed        []int64
	unsigned      []uint64
	doubles       []float64
	offsets       []uint32
	text          string
	bytes         []byte
	nulls, absent bitmap
}

// bitmap may be empty, for all zeros.
type bitmap []uint32

func newBitmap(bits uint32) bitmap   { return make(bitmap, (bits+31)/32) }
func (b bitmap) has(bit uint32) bool { return int(bit/32) < len(b) && b[bit/32]>>(bit%32)&1 != 0 }
func (b bitmap) set(bit uint32)      { b[bit/32] |= 1 << (bit % 32) }

func readerOf(cells wit.Cells) reader {
	r := reader{carrier: cells.Values.Tag(), nulls: slices.Clone(cells.Nulls)}
	switch r.carrier {
	case wit.Values_Signed:
		r.signed = slices.Clone(cells.Values.Signed())
	case wit.Values_Unsigned:
		r.unsigned = slices.Clone(cells.Values.Unsigned())
	case wit.Values_Doubles:
		r.doubles = slices.Clone(cells.Values.Doubles())
	case wit.Values_Text:
		r.offsets, r.text = slices.Clone(cells.Values.Text().Offsets), string(cells.Values.Text().Data)
	default:
		r.offsets, r.bytes = slices.Clone(cells.Values.Bytes().Offsets), append([]byte{}, cells.Values.Bytes().Data...)
	}
	return r
}

func (r *reader) holds(carrier uint8, index uint32) bool {
	return r.carrier == carrier && !r.nulls.has(index) && !r.absent.has(index)
}

func (r *Row) column(name string) *reader {
	for i := range r.names {
		if r.names[i].name == name {
			return &r.columns[r.names[i].place]
		}
	}
	if r.Plan == nil {
		panic(misused("the lookup gives no column `%s`", name))
	}
	panic(misused("the plan does not read `%s`", name))
}

func (r *Row) misfit(column, method string) misuse {
	carriers := [...]string{"a signed integer", "an unsigned integer", "a double", "text", "text", "bytes"}
	held := carriers[r.column(column).carrier]
	if !r.Has(column) {
		held = "no value"
	} else if r.IsNull(column) {
		held = "NULL"
	}
	return misused("`%s` holds %s, which does not fit Row.%s", column, held, method)
}

// Has is false where an image of a change has no value, not even NULL.
func (r *Row) Has(column string) bool { return !r.column(column).absent.has(r.index) }

func (r *Row) IsNull(column string) bool {
	c := r.column(column)
	return c.nulls.has(r.index) && !c.absent.has(r.index)
}

// Value gives nil, an int64, a uint64, a float64, a string or a []byte.
func (r *Row) Value(column string) any {
	c := r.column(column)
	switch {
	case c.absent.has(r.index):
		panic(r.misfit(column, "Value"))
	case c.nulls.has(r.index):
		return nil
	case c.carrier == wit.Values_Signed:
		return c.signed[r.index]
	case c.carrier == wit.Values_Unsigned:
		return c.unsigned[r.index]
	case c.carrier == wit.Values_Doubles:
		return c.doubles[r.index]
	case c.carrier == wit.Values_Text:
		return r.Text(column)
	default:
		return r.Bytes(column)
	}
}

// Int reads an integer, a BIT or a YEAR.
func (r *Row) Int(column string) int64 {
	c := r.column(column)
	if c.holds(wit.Values_Signed, r.index) {
		return c.signed[r.index]
	}
	if c.holds(wit.Values_Unsigned, r.index) && int64(c.unsigned[r.index]) >= 0 {
		return int64(c.unsigned[r.index])
	}
	panic(r.misfit(column, "Int"))
}

// Uint reads an integer, a BIT or a YEAR.
func (r *Row) Uint(column string) uint64 {
	c := r.column(column)
	if c.holds(wit.Values_Unsigned, r.index) {
		return c.unsigned[r.index]
	}
	if c.holds(wit.Values_Signed, r.index) && c.signed[r.index] >= 0 {
		return uint64(c.signed[r.index])
	}
	panic(r.misfit(column, "Uint"))
}

// Float reads a FLOAT or a DOUBLE.
func (r *Row) Float(column string) float64 {
	if c := r.column(column); c.holds(wit.Values_Doubles, r.index) {
		return c.doubles[r.index]
	}
	panic(r.misfit(column, "Float"))
}

// Text also reads decimals, dates, times and JSON as MySQL prints them, and the labels of an ENUM or a SET.
func (r *Row) Text(column string) string {
	if c := r.column(column); c.holds(wit.Values_Text, r.index) {
		return c.text[c.offsets[r.index]:c.offsets[r.index+1]]
	}
	panic(r.misfit(column, "Text"))
}

// Bytes reads a binary column, or text as UTF-8.
func (r *Row) Bytes(column string) []byte {
	c := r.column(column)
	if c.holds(wit.Values_Bytes, r.index) {
		return slices.Clip(c.bytes[c.offsets[r.index]:c.offsets[r.index+1]])
	}
	if c.holds(wit.Values_Text, r.index) {
		return []byte(r.Text(column))
	}
	panic(r.misfit(column, "Bytes"))
}

// Time reads a DATE, DATETIME or TIMESTAMP as UTC. It gives false for a date that does not exist, such as 0000-00-00.
func (r *Row) Time(column string) (time.Time, bool) {
	text, layout := r.Text(column), time.DateTime
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	moment, err := time.Parse(layout, text)
	return moment, err == nil
}

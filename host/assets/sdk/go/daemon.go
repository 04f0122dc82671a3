package lontra

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	abi "lontra/internal/abi/runtime"
	witTypes "lontra/internal/abi/types"
	counter "lontra/internal/wit/imports/lontra_plugin_counter"
	log "lontra/internal/wit/imports/lontra_plugin_log"
	lookup "lontra/internal/wit/imports/lontra_plugin_lookup"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

// Level is how much a message matters.
type Level uint8

const (
	Debug Level = iota
	Info
	Warn
	Error
)

// Logf writes to the daemon's log. Once the plugin has seen rows, its messages are shown only if the operator asks.
func Logf(level Level, format string, arguments ...any) {
	log.Write(uint8(level), strings.ToValidUTF8(fmt.Sprintf(format, arguments...), "\uFFFD"))
}

// Counter counts events for the daemon's metrics.
type Counter struct{ id uint32 }

// NewCounter may be called in [Setup] only. A name is made of lower-case letters, digits and _.
func NewCounter(name string) *Counter {
	declared := counter.Declare(name)
	if declared.Tag() == witTypes.ResultErr {
		panic(misuse(strings.Clone(declared.Err())))
	}
	return &Counter{declared.Ok()}
}

func (c *Counter) Add(amount uint64) { counter.Add(c.id, amount) }

// Lookup runs a SELECT that the config names, with an argument for each ?, of the types that [Output.Set] takes.
// Only Process may call it. The rows may be kept.
func Lookup(name string, arguments ...any) ([]*Row, error) {
	defer abi.Release(abi.Mark())
	result := lookup.Query(name, wit.Rows{Count: 1, Columns: mapped(arguments, argumentCells)}, wit.TextForm_Packed)
	if result.Tag() == witTypes.ResultErr {
		return nil, errors.New(strings.Clone(result.Err()))
	}
	found := result.Ok()
	names := make([]readName, len(found.Columns))
	for i, column := range found.Columns {
		names[i] = readName{strings.Clone(column.Name), i}
	}
	columns, rows := mapped(found.Rows.Columns, readerOf), make([]*Row, found.Rows.Count)
	for i := range rows {
		rows[i] = &Row{names: names, columns: columns, index: uint32(i)}
	}
	return rows, nil
}

func argumentCells(argument any) wit.Cells {
	kinds := []Type{BigInt, BigIntUnsigned, Double, Text, Datetime(6)}
	if reflect.ValueOf(argument).Kind() == reflect.Slice {
		kinds = []Type{Blob}
	}
	for _, kind := range kinds {
		if column := builderFor(Column{Type: kind}); column.add(argument) {
			return column.finish(1).Cells
		}
	}
	panic(misused("a lookup was given a %T that it cannot take", argument))
}

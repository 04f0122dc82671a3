package lontra

import (
	"slices"

	witTypes "lontra/internal/abi/types"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

// Plan declares what a plugin does with one version of a table. Only declared columns cross the sandbox, and rows
// name them as they are spelled here.
type Plan struct {
	Table *Table
	// Data is yours, for the methods that get rows.
	Data any
	// A processor may ask for changes unmerged, and for partial images in place of a pause.
	EveryChange, PartialImages bool

	ignored bool
	names   []readName
	reads   []uint32
	own     destination
	others  []*destination
}

// readName is a name that rows answer to, and its place among their columns.
type readName struct {
	name  string
	place int
}

// destination is a table that the plugin writes.
type destination struct {
	name    TableName
	columns []Column
}

// Ignore leaves the table alone.
func (p *Plan) Ignore() { p.ignored = true }

// Read declares columns, which the table must have.
func (p *Plan) Read(columns ...string) {
	for _, name := range columns {
		index := p.Table.index(name)
		if !slices.Contains(p.reads, index) {
			p.reads = append(p.reads, index)
		}
		p.names = append(p.names, readName{name, slices.Index(p.reads, index)})
	}
}

// Write replaces the column of this name, or adds one.
func (p *Plan) Write(column string, kind Type) {
	p.own.columns = append(p.own.columns, Column{Name: column, Type: kind})
}

// WriteTo declares a column of another target table, which a processor writes.
func (p *Plan) WriteTo(table TableName, column string, kind Type) {
	other := p.other(table)
	if other == nil {
		other = &destination{name: table}
		p.others = append(p.others, other)
	}
	other.columns = append(other.columns, Column{Name: column, Type: kind})
}

func (p *Plan) other(table TableName) *destination {
	for _, other := range p.others {
		if other.name == table {
			return other
		}
	}
	return nil
}

func (p *Plan) declaredReads() wit.Reads {
	return wit.Reads{Columns: p.reads, TextForm: wit.TextForm_Packed}
}

func (p *Plan) onlyReads() wit.Reads {
	if len(p.own.columns)+len(p.others) > 0 {
		panic(misuse("only a Compute or a Processor can write columns"))
	}
	return p.declaredReads()
}

func (d *destination) declared() []wit.WrittenColumn {
	return mapped(d.columns, func(column Column) wit.WrittenColumn {
		return wit.WrittenColumn{Name: column.Name, Kind: column.Type.toWit()}
	})
}

// plans holds one interface's plans by their ids.
type plans map[uint32]*Plan

// planner makes an interface's plan function.
func planner[T any](
	kept plans, declare func(*Plan) error, toWit func(*Plan) T,
) func(uint32, wit.Table) witTypes.Result[witTypes.Option[T], string] {
	return func(id uint32, table wit.Table) witTypes.Result[witTypes.Option[T], string] {
		return answer(func() (witTypes.Option[T], error) {
			plan := &Plan{Table: tableFrom(table)}
			kept[id] = plan
			if err := declare(plan); err != nil || plan.ignored {
				return witTypes.None[T](), err
			}
			return witTypes.Some(toWit(plan)), nil
		})
	}
}

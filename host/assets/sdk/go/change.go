package lontra

import (
	"slices"
	"strings"
	"time"

	witTypes "lontra/internal/abi/types"
	processorHooks "lontra/internal/wit/exports/export_lontra_plugin_processor"
	processor "lontra/internal/wit/imports/lontra_plugin_processor"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

// Kind is what a change does.
type Kind uint8

const (
	Insert Kind = iota
	Update
	Delete
)

func (k Kind) String() string { return [...]string{"insert", "update", "delete"}[k] }

// Origin is where a change came from: the binlog, the initial copy, or a resync or repair.
type Origin uint8

const (
	FromStream Origin = iota
	FromCopy
	FromRepair
)

func (o Origin) String() string { return [...]string{"stream", "copy", "repair"}[o] }

type Transaction struct {
	Origin Origin
	// Empty where there is none. The position is file:offset.
	GTID, Position string
	// In UTC. Zero unless it is from the stream.
	CommitTime time.Time
}

// Change is one insert, update or delete. It moves on when Process returns.
type Change struct {
	Plan *Plan
	Kind Kind
	// Before is nil for an insert, and After for a delete.
	Before, After *Row
	// Row is After, or Before for a delete.
	Row *Row

	changes processor.Changes
	index   uint32
	runs    []*run
	// The host takes one input's changes in the order of the runs, so its next may not go in a run before this one.
	lastRun int
}

// Images takes the values of a new change.
type Images struct{ Before, After *Output }

// run holds new changes to one table.
type run struct {
	to            *destination
	inputs        []uint32
	kinds         []uint8
	before, after []builder
}

// Changed says whether it alters a column, read or not. An insert or a delete alters every column.
func (c *Change) Changed(column string) bool {
	return bitmap(c.changes.Changed[c.Plan.Table.index(column)]).has(c.index)
}

func (c *Change) Transaction() Transaction {
	sent := c.changes.Transactions[c.changes.TransactionIndexes[c.index]]
	gtid, position := strings.Clone(sent.Gtid.Some()), strings.Clone(sent.Position.Some())
	transaction := Transaction{Origin: Origin(sent.Origin), GTID: gtid, Position: position}
	if sent.CommitTime.Tag() == witTypes.OptionSome {
		transaction.CommitTime = time.UnixMicro(int64(sent.CommitTime.Some())).UTC()
	}
	return transaction
}

// Emit adds a change to the same table. Each image starts as a copy of this one's, or of its other image.
func (c *Change) Emit(kind Kind) Images { return c.emit(&c.Plan.own, kind) }

// EmitTo adds a change to a table of [Plan.WriteTo]. A column that is not set is not written.
func (c *Change) EmitTo(table TableName, kind Kind) Images {
	other := c.Plan.other(table)
	if other == nil {
		panic(misused("the plan does not write to `%s`", table))
	}
	return c.emit(other, kind)
}

func (c *Change) emit(to *destination, kind Kind) Images {
	for c.lastRun < len(c.runs) && c.runs[c.lastRun].to != to {
		c.lastRun++
	}
	if c.lastRun == len(c.runs) {
		c.runs = append(c.runs, &run{to: to, before: mapped(to.columns, builderFor), after: mapped(to.columns, builderFor)})
	}
	into := c.runs[c.lastRun]
	images := &[2]Output{{into.before, uint32(len(into.inputs))}, {into.after, uint32(len(into.inputs))}}
	into.inputs, into.kinds = append(into.inputs, c.index), append(into.kinds, uint8(kind))
	return Images{&images[0], &images[1]}
}

// ExportProcessor takes a pointer to the plugin. Call it in init.
//
//go:noinline
func ExportProcessor(plugin Processor) {
	export(plugin)
	planned := plans{}
	processorHooks.Plan = planner(planned, plugin.PlanProcess, (*Plan).needs)
	processorHooks.Process = func(id uint32, changes processor.Changes) witTypes.Result[processor.Outcome, string] {
		return answer(func() (processor.Outcome, error) { return process(plugin, planned[id], changes) })
	}
}

func (p *Plan) needs() processor.Needs {
	others := mapped(p.others, func(other *destination) processor.OtherTable {
		return processor.OtherTable{Name: wit.TableName(other.name), Columns: other.declared()}
	})
	return processor.Needs{
		Reads: p.declaredReads(), Writes: p.own.declared(), OtherTables: others,
		EveryChange: p.EveryChange, PartialImages: p.PartialImages,
	}
}

func process(plugin Processor, plan *Plan, changes processor.Changes) (processor.Outcome, error) {
	before, after := plan.firstImage(changes.Before), plan.firstImage(changes.After)
	passed, change := newBitmap(uint32(len(changes.Kinds))), &Change{Plan: plan, changes: changes}
	for i, kind := range changes.Kinds {
		before.index, after.index, change.index, change.lastRun = uint32(i), uint32(i), uint32(i), 0
		switch change.Kind = Kind(kind); change.Kind {
		case Insert:
			change.Before, change.After, change.Row = nil, after, after
		case Update:
			change.Before, change.After, change.Row = before, after, after
		case Delete:
			change.Before, change.After, change.Row = before, nil, before
		}
		if pass, err := plugin.Process(change); err != nil {
			return processor.Outcome{}, err
		} else if pass {
			passed.set(change.index)
		}
	}
	return processor.Outcome{Passed: passed, Emitted: mapped(change.runs, plan.emitted)}, nil
}

func (p *Plan) firstImage(columns []processor.ImageColumn) *Row {
	return &Row{Plan: p, names: p.names, columns: mapped(columns, func(column processor.ImageColumn) reader {
		image := readerOf(column.Cells)
		image.absent = slices.Clone(column.Absent)
		return image
	})}
}

func (p *Plan) emitted(from *run) processor.Emitted {
	image := func(columns []builder) []processor.ImageColumn {
		if !slices.ContainsFunc(columns, func(column builder) bool { return column.count > 0 }) {
			return nil
		}
		return mapped(columns, func(column builder) processor.ImageColumn { return column.finish(uint32(len(from.inputs))) })
	}
	return processor.Emitted{
		Destination: someIf(from.to != &p.own, uint32(slices.Index(p.others, from.to))),
		Inputs:      from.inputs, Kinds: from.kinds, Before: image(from.before), After: image(from.after),
	}
}

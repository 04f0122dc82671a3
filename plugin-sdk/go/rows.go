package lontra

import (
	"fmt"

	witTypes "lontra/internal/abi/types"
	computeHooks "lontra/internal/wit/exports/export_lontra_plugin_compute"
	resolverHooks "lontra/internal/wit/exports/export_lontra_plugin_file_resolver"
	filterHooks "lontra/internal/wit/exports/export_lontra_plugin_filter"
	compute "lontra/internal/wit/imports/lontra_plugin_compute"
	resolver "lontra/internal/wit/imports/lontra_plugin_file_resolver"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

func (p *Plan) firstRow(rows wit.Rows) *Row {
	return &Row{Plan: p, names: p.names, columns: mapped(rows.Columns, readerOf)}
}

// ExportFilter takes a pointer to the plugin. Call it in init.
//
//go:noinline
func ExportFilter(plugin Filter) {
	export(plugin)
	planned := plans{}
	filterHooks.Plan = planner(planned, plugin.PlanFilter, (*Plan).onlyReads)
	filterHooks.Keep = func(id uint32, rows wit.Rows) witTypes.Result[[]uint32, string] {
		return answer(func() ([]uint32, error) {
			kept := newBitmap(rows.Count)
			for row := planned[id].firstRow(rows); row.index < rows.Count; row.index++ {
				if keep, err := plugin.Keep(row); err != nil {
					return nil, err
				} else if keep {
					kept.set(row.index)
				}
			}
			return kept, nil
		})
	}
}

// ExportCompute takes a pointer to the plugin. Call it in init.
//
//go:noinline
func ExportCompute(plugin Compute) {
	export(plugin)
	planned := plans{}
	computeHooks.Plan = planner(planned, plugin.PlanCompute, func(plan *Plan) compute.Columns {
		if len(plan.others) > 0 {
			panic(misuse("only a Processor can write to another table"))
		}
		return compute.Columns{Reads: plan.declaredReads(), Writes: plan.own.declared()}
	})
	computeHooks.Evaluate = func(id uint32, rows wit.Rows) witTypes.Result[[]wit.Cells, string] {
		return answer(func() ([]wit.Cells, error) { return evaluate(plugin, planned[id], rows) })
	}
}

func evaluate(plugin Compute, plan *Plan, rows wit.Rows) ([]wit.Cells, error) {
	row, out := plan.firstRow(rows), &Output{columns: mapped(plan.own.columns, builderFor)}
	for i := range out.columns {
		// A mask is about as long as the column that it replaces.
		bytes := 0
		for _, read := range plan.names {
			if read.name == out.columns[i].name {
				bytes = len(row.columns[read.place].text)
			}
		}
		out.columns[i].reserve(rows.Count, bytes)
	}
	for ; row.index < rows.Count; row.index++ {
		out.index = row.index
		if err := plugin.Compute(row, out); err != nil {
			return nil, err
		}
		for i := range out.columns {
			if out.columns[i].count == row.index {
				return nil, fmt.Errorf("`Compute` did not set `%s`", out.columns[i].name)
			}
		}
	}
	return mapped(out.columns, func(column builder) wit.Cells { return column.finish(rows.Count).Cells }), nil
}

// ExportFileResolver takes a pointer to the plugin. Call it in init.
//
//go:noinline
func ExportFileResolver(plugin FileResolver) {
	export(plugin)
	planned := plans{}
	resolverHooks.Plan = planner(planned, plugin.PlanFiles, (*Plan).onlyReads)
	resolverHooks.Resolve = func(id uint32, rows wit.Rows) witTypes.Result[resolver.Files, string] {
		return answer(func() (files resolver.Files, _ error) {
			all := builderFor(Column{Type: Text})
			for row := planned[id].firstRow(rows); row.index < rows.Count; row.index++ {
				paths, err := plugin.Files(row)
				if err != nil {
					return files, err
				}
				for _, path := range paths {
					files.Owners = append(files.Owners, row.index)
					addPacked(&all, path)
				}
			}
			files.Paths = all.finish(all.count).Cells.Values
			return files, nil
		})
	}
}

package lontra

import (
	"cmp"

	witTypes "lontra/internal/abi/types"
	groupsHooks "lontra/internal/wit/exports/export_lontra_plugin_field_groups"
	viewHooks "lontra/internal/wit/exports/export_lontra_plugin_view"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
	view "lontra/internal/wit/imports/lontra_plugin_view"
)

// Projection is what a [View] lets through.
type Projection struct {
	// Leave it empty for the table that the config names.
	Target TableName
	// A column that is not listed is withheld.
	Columns []Passed
}

// Passed is a column that reaches the target.
type Passed struct {
	Column string
	// Its name and type on the target, if they differ.
	Name string
	Type *Type
}

// ExportView takes a pointer to the plugin. Call it in init.
//
//go:noinline
func ExportView(plugin View) {
	export(plugin)
	viewHooks.Plan = func(sent wit.Table) witTypes.Result[witTypes.Option[view.Projection], string] {
		return answer(func() (witTypes.Option[view.Projection], error) {
			table := tableFrom(sent)
			projection, err := plugin.View(table)
			if err != nil || projection == nil {
				return witTypes.None[view.Projection](), err
			}
			return witTypes.Some(view.Projection{
				Target:  wit.TableName(cmp.Or(projection.Target, table.Target)),
				Columns: mapped(projection.Columns, table.passed),
			}), nil
		})
	}
}

func (t *Table) passed(column Passed) view.PassedColumn {
	source := t.index(column.Column)
	passed := view.PassedColumn{Source: source, Name: cmp.Or(column.Name, t.Columns[source].Name)}
	if column.Type != nil {
		passed.Kind = witTypes.Some(column.Type.toWit())
	}
	return passed
}

// ExportFieldGroups takes a pointer to the plugin. Call it in init.
//
//go:noinline
func ExportFieldGroups(plugin FieldGroups) {
	export(plugin)
	groupsHooks.Plan = func(sent wit.Table) witTypes.Result[[][]uint32, string] {
		return answer(func() ([][]uint32, error) {
			table := tableFrom(sent)
			groups, err := plugin.Groups(table)
			return mapped(groups, func(group []string) []uint32 { return mapped(group, table.index) }), err
		})
	}
}

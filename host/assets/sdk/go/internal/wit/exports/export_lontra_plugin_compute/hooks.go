// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_compute

import (
	witTypes "lontra/internal/abi/types"
	compute "lontra/internal/wit/imports/lontra_plugin_compute"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

var Plan func(uint32, wit.Table) witTypes.Result[witTypes.Option[compute.Columns], string]
var Evaluate func(uint32, wit.Rows) witTypes.Result[[]wit.Cells, string]

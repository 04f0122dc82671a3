// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_filter

import (
	witTypes "lontra/internal/abi/types"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

var Plan func(uint32, wit.Table) witTypes.Result[witTypes.Option[wit.Reads], string]
var Keep func(uint32, wit.Rows) witTypes.Result[[]uint32, string]

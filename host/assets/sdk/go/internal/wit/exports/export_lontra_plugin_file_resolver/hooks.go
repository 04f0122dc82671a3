// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_file_resolver

import (
	witTypes "lontra/internal/abi/types"
	resolver "lontra/internal/wit/imports/lontra_plugin_file_resolver"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

var Plan func(uint32, wit.Table) witTypes.Result[witTypes.Option[wit.Reads], string]
var Resolve func(uint32, wit.Rows) witTypes.Result[resolver.Files, string]

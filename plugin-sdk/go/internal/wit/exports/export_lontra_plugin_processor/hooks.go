// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_processor

import (
	witTypes "lontra/internal/abi/types"
	processor "lontra/internal/wit/imports/lontra_plugin_processor"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

var Plan func(uint32, wit.Table) witTypes.Result[witTypes.Option[processor.Needs], string]
var Process func(uint32, processor.Changes) witTypes.Result[processor.Outcome, string]

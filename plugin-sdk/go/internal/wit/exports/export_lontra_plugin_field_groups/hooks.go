// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_field_groups

import (
	witTypes "lontra/internal/abi/types"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
)

var Plan func(wit.Table) witTypes.Result[[][]uint32, string]

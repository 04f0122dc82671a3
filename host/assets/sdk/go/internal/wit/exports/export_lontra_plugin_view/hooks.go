// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_view

import (
	witTypes "lontra/internal/abi/types"
	wit "lontra/internal/wit/imports/lontra_plugin_types"
	view "lontra/internal/wit/imports/lontra_plugin_view"
)

var Plan func(wit.Table) witTypes.Result[witTypes.Option[view.Projection], string]

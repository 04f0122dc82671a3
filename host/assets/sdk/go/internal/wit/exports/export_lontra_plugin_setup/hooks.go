// The generated bindings call these, and package lontra sets them.

package export_lontra_plugin_setup

import (
	witTypes "lontra/internal/abi/types"
)

var Configure func(string) witTypes.Result[witTypes.Unit, string]

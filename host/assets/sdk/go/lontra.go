// Package lontra makes plugins for Lontra, the MySQL replicator.
//
// A plugin is a struct that its config is decoded into, with the methods of one or more of the interfaces here.
// An init function exports it:
//
//	func init() { lontra.ExportFilter(&Adults{}) }
//
// An error or a panic in any method pauses the pipeline. Misusing a [Plan], [Row] or [Output] panics.
package lontra

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"

	abi "lontra/internal/abi/runtime"
	witTypes "lontra/internal/abi/types"
	setup "lontra/internal/wit/exports/export_lontra_plugin_setup"
	_ "lontra/internal/wit/exports/wit_exports"
)

// Filter says which rows belong on the target.
type Filter interface {
	PlanFilter(plan *Plan) error
	// Keep is asked about both images of an update, so the same row must always get the same answer.
	Keep(row *Row) (bool, error)
}

// Compute gives new values for columns: masks, conversions and derived columns.
type Compute interface {
	PlanCompute(plan *Plan) error
	// Compute sets every written column once. The same row must always give the same values.
	Compute(row *Row, out *Output) error
}

// Processor drops, adds and rewrites changes.
type Processor interface {
	PlanProcess(plan *Plan) error
	// Process says whether the change goes on as it is, and may emit others after it.
	Process(change *Change) (bool, error)
}

// FileResolver names the files that a row refers to.
type FileResolver interface {
	PlanFiles(plan *Plan) error
	// Files gives paths below the pipeline's roots, with / between folders.
	Files(row *Row) ([]string, error)
}

// FieldGroups names the columns that are written together.
type FieldGroups interface {
	Groups(table *Table) ([][]string, error)
}

// View says where a table goes and which of its columns pass.
type View interface {
	// View gives nil to pass every column.
	View(table *Table) (*Projection, error)
}

// Setup is optional. It runs once the config is decoded, to check it and to declare counters.
type Setup interface {
	Setup() error
}

var (
	exported any
	// There is one config, so there must be one value to hold it.
	exportedSeveral bool
)

// `lontra plugin build` leaves out each interface whose Export function the linker dropped, so those are never inlined.
func export(plugin any) {
	exportedSeveral = exportedSeveral || exported != nil && exported != plugin
	exported = plugin
}

func init() {
	setup.Configure = func(config string) witTypes.Result[witTypes.Unit, string] {
		return answer(func() (witTypes.Unit, error) { return witTypes.Unit{}, configure(config) })
	}
}

func configure(config string) error {
	if exported == nil {
		return errors.New("nothing was exported: call the Export functions in `init`, since `main` does not run")
	}
	if exportedSeveral || reflect.TypeOf(exported).Kind() != reflect.Pointer {
		return errors.New("give the same pointer to every Export function")
	}
	decoder := json.NewDecoder(strings.NewReader(config))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(exported); err != nil {
		// The decoder's own words would quote a number, which could be a secret.
		if mistyped := new(json.UnmarshalTypeError); errors.As(err, &mistyped) {
			return fmt.Errorf("`%s` must fit Go's %s", strings.ToLower(mistyped.Field), mistyped.Type)
		}
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if plugin, ok := exported.(Setup); ok {
		return plugin.Setup()
	}
	return nil
}

// misuse is the SDK's own panic. It never quotes a value.
type misuse string

func misused(format string, arguments ...any) misuse {
	return misuse(fmt.Sprintf(format, arguments...))
}

// answer runs one call from the host.
func answer[T any](call func() (T, error)) (result witTypes.Result[T, string]) {
	fail := func(message string) { result = witTypes.Err[T](strings.ToValidUTF8(message, "\uFFFD")) }
	defer func() {
		abi.Release(0)
		switch cause := recover().(type) {
		case nil:
		case misuse:
			fail(string(cause) + panicSite())
		default:
			fail(fmt.Sprint("panic: ", cause, panicSite()))
		}
	}()
	value, err := call()
	if err != nil {
		fail(err.Error())
		return
	}
	return witTypes.Ok[T, string](value)
}

// panicSite finds the innermost line of the plugin's own code.
func panicSite() string {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "main.") {
			return fmt.Sprintf(" (%s:%d)", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

// Package types holds the generic types that the generated bindings use.
package types

// The cases of an [Option].
const (
	OptionNone uint8 = iota
	OptionSome
)

// The cases of a [Result].
const (
	ResultOk uint8 = iota
	ResultErr
)

type Unit struct{}

type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

type Option[T any] struct {
	tag   uint8
	value T
}

func None[T any]() Option[T]        { return Option[T]{} }
func Some[T any](value T) Option[T] { return Option[T]{OptionSome, value} }

func (o Option[T]) Tag() uint8 { return o.tag }

// Some gives the zero value for none.
func (o Option[T]) Some() T { return o.value }

type Result[T, E any] struct {
	tag uint8
	ok  T
	err E
}

func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{tag: ResultOk, ok: value} }
func Err[T, E any](err E) Result[T, E]  { return Result[T, E]{tag: ResultErr, err: err} }

func (r Result[T, E]) Tag() uint8 { return r.tag }
func (r Result[T, E]) Ok() T      { return r.ok }
func (r Result[T, E]) Err() E     { return r.err }

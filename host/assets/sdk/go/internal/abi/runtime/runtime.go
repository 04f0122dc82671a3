// Package runtime gives the generated bindings their memory.
//
// While the host allocates in a guest, the guest may call no import. Go's allocator reads the clock whenever it starts
// a collection, so what the host sends lies outside Go's heap, in a stack that is emptied after each call.
package runtime

import (
	"runtime"
	"unsafe"
)

const (
	alignment  = 16
	firstBlock = 64 << 10
)

// The newest block. An older one is abandoned, which wastes less than the newest holds.
var start, next, end uintptr

// Until then the caller of cabi_realloc is the WASI adapter, which keeps what it gets.
var started bool

func init() { started = true }

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

// All text is UTF-8, so the host never resizes.
//
//go:wasmexport cabi_realloc
func realloc(_, _, _, size uintptr) uintptr {
	size = (size + alignment - 1) &^ (alignment - 1)
	if !started {
		return uintptr(sbrk(size))
	}
	if start == 0 || end-next < size {
		room := max(firstBlock, 2*(end-start), size)
		start = uintptr(sbrk(room))
		next, end = start, start+room
	}
	next += size
	return next - size
}

// Mark names the point that [Release] goes back to.
func Mark() uintptr { return next }

// Release frees what the host has sent since the mark, or with 0 all that it has sent.
func Release(mark uintptr) { next = max(mark, start) }

// Allocate gives memory for what goes to the host.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	words := make([]uint64, size/8+1)
	pinner.Pin(&words[0])
	return unsafe.Pointer(&words[0])
}

// Unpin is called once the arguments are read. They were never pinned.
func Unpin() {}

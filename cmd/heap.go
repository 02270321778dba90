package cmd

import "runtime"

// raiseHeapFloor holds memory until release is called. It is never touched, so
// it is not resident. The collector paces itself by the live heap, and ours is
// so small beside the records that stream through it that it would otherwise run
// hundreds of times a second.
func raiseHeapFloor() (release func()) {
	floor := make([]byte, 16<<20)
	return func() { runtime.KeepAlive(floor) }
}

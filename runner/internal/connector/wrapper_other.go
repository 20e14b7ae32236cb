//go:build !linux

package connector

// WrappedTapFinished needs /proc. Without it, a wrapper script must exec the tap.
func (*Process) WrappedTapFinished() bool { return false }

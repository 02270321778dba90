//go:build !unix

package render

func canSuspend() bool { return false }

//go:build !linux || !(amd64 || arm64)

package render

import "os"

func executable() (string, error) { return os.Executable() }

// confine does nothing here. The watchdog keeps the limits, and no template function reaches a file or the network.
func confine(int64) error { return nil }

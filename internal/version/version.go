// Package version says which build this is.
package version

import "runtime/debug"

// stamped is set with -ldflags -X.
var stamped string

// Get returns the stamped version, or else the one that go install recorded.
func Get() string {
	if info, ok := debug.ReadBuildInfo(); ok && stamped == "" {
		return info.Main.Version
	}
	return stamped
}

//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// firstPanic returns the first line of a log that tells of a panic, or "".
func firstPanic(log string) string {
	for line := range strings.Lines(log) {
		// k8s.io/apiserver says "panicked: false" of a request whose client has gone away.
		if strings.Contains(line, "panic") && !strings.Contains(line, "panicked: false") {
			return line
		}
	}
	return ""
}

func TestTheCheckOfTheLogsFindsOnlyPanics(t *testing.T) {
	t.Parallel()
	const abandoned = "FinishRequest: post-timeout activity - time-elapsed: 1ms, panicked: false, err: context canceled, panic-reason: <nil>\n"
	for _, want := range []string{
		"",
		"FinishRequest: post-timeout activity - time-elapsed: 1ms, panicked: true, err: <nil>, panic-reason: index out of range",
		`"The guard panicked" cause="index out of range"`,
		`"Observed a panic" panic="index out of range"`,
		"panic: runtime error: index out of range",
	} {
		if got := firstPanic(abandoned + want); got != want {
			t.Errorf("found %q, want %q", got, want)
		}
	}
}

// Package hostile has the ways in which a pod can fail to answer a probe.
package hostile

import (
	"net/http"
	"strings"
)

// Mark is in whatever these pods send. It must never be shown.
const Mark = "s3cr3t-mark"

var (
	nested = []byte(strings.Repeat("[", 2<<20) + strings.Repeat("]", 2<<20))
	many   = []byte("[" + strings.Repeat(`{},`, 1<<20) + "{}]")
	chunk  = []byte(strings.Repeat(Mark, 6000))
)

// Pod is one of those ways.
type Pod struct {
	http.HandlerFunc
	// Silence is a part of what a refusal says of it.
	Silence string
}

// Pods has them by name.
var Pods = map[string]Pod{
	"hangs": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "did not answer within"},
	"stalls": {func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(chunk)
		<-r.Context().Done()
	}, "did not answer within"},
	"never ends": {func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}, "answered with more than 4 MiB"},
	"redirects":    {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/"+Mark, http.StatusFound) }, "answered with status 302"},
	"nests":        {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(nested) }, "more than 32 MiB to hold"},
	"sends a lot":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(many) }, "more than 32 MiB to hold"},
	"sends prose":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(Mark)) }, "did not answer with JSON"},
	"long headers": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X", string(chunk)) }, "did not answer with HTTP"},
	"is not HTTP": {func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write([]byte(Mark + "\r\n\r\n"))
			_ = conn.Close()
		}
	}, "did not answer with HTTP"},
}

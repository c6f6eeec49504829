package ask

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/test/hostile"
)

func serve(t *testing.T, start func(http.Handler) *httptest.Server, handler http.HandlerFunc) answers.Question {
	server := start(handler)
	t.Cleanup(server.Close)
	scheme, address, _ := strings.Cut(server.URL, "://")
	return answers.Question{Namespace: "ns", Pod: "a-0", Address: netip.MustParseAddrPort(address), Scheme: scheme, Path: "/status?full=1"}
}

func TestAProbeCarriesNoCredentials(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		q := serve(t, start, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"asked": "%s %s", "headers": %d}`, r.Method, r.URL, len(r.Header))
		})
		got := (&Asker{Send: Directly, Loopback: true}).Ask(t.Context(), []answers.Question{q}).Replies[0]
		// They are Accept, Connection and User-Agent.
		if diff := cmp.Diff(map[string]any{"asked": "GET /status?full=1", "headers": int64(3)}, got.Value); diff != "" {
			t.Errorf("%s: %s: %s", q.Scheme, got.Silence, diff)
		}
	}
}

func TestAHostilePodIsSilent(t *testing.T) {
	for name, pod := range hostile.Pods {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			q := serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) { calls.Add(1); pod.ServeHTTP(w, r) })
			a := &Asker{Send: Directly, Loopback: true}
			round := a.Ask(t.Context(), []answers.Question{q})
			if got := round.Replies[0]; !strings.Contains(got.Silence, pod.Silence) || strings.Contains(got.Silence, hostile.Mark) || got.Value != nil {
				t.Errorf("got %+v, want %q", got, pod.Silence)
			}
			if calls.Load() != 1 || a.memory.held != 0 {
				t.Errorf("%d calls, and %d bytes are held", calls.Load(), a.memory.held)
			}
		})
	}
}

// canned answers each question with a body, and makes no connection.
func canned(body string, calls *atomic.Int32) Sender {
	return func(context.Context, answers.Question) (*http.Response, error) {
		calls.Add(1)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func questions(role string, n int) []answers.Question {
	return slices.Repeat([]answers.Question{{Pod: role, Address: netip.MustParseAddrPort("192.0.2.1:80")}}, n)
}

func TestSpecialAddressesAreNeverSentTo(t *testing.T) {
	for address, withLoopback := range map[string]int32{
		"127.0.0.1": 1, "127.9.9.9": 1, "::1": 1, "169.254.1.1": 0, "fe80::1": 0, "0.0.0.0": 0, "::": 0, "224.0.0.1": 0, "255.255.255.255": 0,
	} {
		for loopback, want := range map[bool]int32{false: 0, true: withLoopback} {
			var calls atomic.Int32
			q := answers.Question{Address: netip.AddrPortFrom(netip.MustParseAddr(address), 80)}
			reply := (&Asker{Send: canned("1", &calls), Loopback: loopback}).Ask(t.Context(), []answers.Question{q}).Replies[0]
			if calls.Load() != want || want == 0 && !strings.Contains(reply.Silence, "was not asked") {
				t.Errorf("%s, loopback %t: %d calls, %q", address, loopback, calls.Load(), reply.Silence)
			}
		}
	}
}

func TestTheLimitsOfARound(t *testing.T) {
	large := `"` + strings.Repeat("x", 1<<20) + `"`
	for _, c := range []struct {
		pods       int
		body, want string
	}{
		{100, "1", ""}, {101, "1", "at most 100"}, {15, large, ""}, {17, large, "MiB"},
		{17, strings.Repeat("x", 1<<20), "MiB"}, {4, "[" + strings.Repeat("{},", 30_000) + "{}]", "more than 32 MiB to hold"},
	} {
		a := &Asker{Send: canned(c.body, new(atomic.Int32))}
		round := a.Ask(t.Context(), questions("a", c.pods))
		if !strings.Contains(round.Unknown, c.want) || (c.want == "") != (round.Unknown == "") || c.want != "" && a.memory.held != 0 {
			t.Errorf("%d pods of %d bytes: got %q with %d bytes held, want %q", c.pods, len(c.body), round.Unknown, a.memory.held, c.want)
		}
	}
}

func TestAReplicaHoldsOnlySoMuch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each round holds 30 MiB.
		a := &Asker{Send: canned(`"`+strings.Repeat("x", 1<<20)+`"`, new(atomic.Int32))}
		inUse, done := context.WithCancel(t.Context())
		for i, want := range []string{"", "", "this and other roles"} {
			if got := a.Ask(inUse, questions(fmt.Sprint(i), 15)).Unknown; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("round %d: got %q, want %q", i, got, want)
			}
		}
		done()
		synctest.Wait()
		next, done := context.WithCancel(t.Context())
		if got := a.Ask(next, questions("3", 15)).Unknown; got != "" {
			t.Errorf("answers that are only remembered must make room: %s", got)
		}
		if a.Recall(next, questions("0", 15)) != nil || a.Recall(next, questions("3", 15)) == nil {
			t.Error("the oldest round must go, and the latest stay")
		}
		done()
		time.Sleep(remember + time.Second)
		if a.Recall(t.Context(), questions("3", 15)) != nil || a.memory.held != 0 {
			t.Errorf("%d bytes are still held", a.memory.held)
		}
	})
}

func TestTheProxyIsNotFollowedElsewhere(t *testing.T) {
	var paths []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths = append(paths, r.URL.RequestURI())
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()
	send, err := Proxied(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	q := answers.Question{Namespace: "ns", Pod: "a-0", Address: netip.MustParseAddrPort("192.0.2.1:80"), Scheme: "https", Path: "/jsz?x=1"}
	got := (&Asker{Send: send}).Ask(t.Context(), []answers.Question{q}).Replies[0].Silence
	if diff := cmp.Diff([]string{"/api/v1/namespaces/ns/pods/https:a-0:80/proxy/jsz?x=1", "answered with status 302"}, append(paths, got)); diff != "" {
		t.Error(diff)
	}
}

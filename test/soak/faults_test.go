//go:build soak

package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// maxPause is the longest that a replica is paused.
const maxPause = 3 * time.Second

// injectFaults spreads the faults over the requests, one at a time, and returns when both are done.
func (r *run) injectFaults(random *rand.Rand) map[string]int {
	ctx, c := r.Context(), r.cluster
	revive := func() { r.check(persist(ctx, func() error { return c.StartReplicas(ctx) })) }
	kinds := []struct {
		name   string
		inject func(*cluster.Replica)
	}{
		{"lost answer", r.loseAnswers},
		{"pause", func(replica *cluster.Replica) {
			replica.Signal(syscall.SIGSTOP)
			time.Sleep(maxPause/3 + time.Duration(random.Int64N(int64(maxPause*2/3))))
			replica.Signal(syscall.SIGCONT)
		}},
		{"killed replica", (*cluster.Replica).Kill},
		{"killed leader", func(*cluster.Replica) {
			leader, err := c.Leader(ctx)
			r.check(err)
			leader.Kill()
		}},
		{"kube-apiserver restart", func(*cluster.Replica) { r.check(c.RestartAPIServer(ctx)) }},
	}
	made, start := map[string]int{}, time.Now()
	for i := range *faults + 1 {
		due := *requests * int64(i+1) / int64(*faults+1)
		r.check(persist(ctx, func() error {
			// A leader that cannot renew its Lease exits, and a kubelet would start it again.
			if !c.Replicas[0].Running() || !c.Replicas[1].Running() {
				revive()
			}
			if n := r.answered.Load(); n < due {
				return fmt.Errorf("requests have stalled at %d", n)
			}
			return nil
		}))
		if i == *faults {
			break
		}
		// Every kind comes once. The last faults end no process, so that a leak has time to show.
		kind := kinds[[]int{0, 0, 0, 1, 1, 1, 2, 2, 3, 4}[random.IntN(10)]]
		if i < len(kinds) {
			kind = kinds[i]
		} else if i >= *faults*9/10 {
			kind = kinds[i%2]
		}
		kind.inject(c.Replicas[random.IntN(len(c.Replicas))])
		made[kind.name]++
		revive()
		if (i+1)%20 == 0 {
			r.Logf("%d faults and %d requests in %s", i+1, r.answered.Load(), time.Since(start).Round(time.Second))
		}
	}
	return made
}

// loseAnswers lets a few of a replica's writes reach kube-apiserver, and drops what comes back.
func (r *run) loseAnswers(replica *cluster.Replica) {
	const losses = 5
	var lost atomic.Int32
	replica.Intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
		write := req.Method == http.MethodPut && (strings.HasSuffix(req.URL.Path, "/scale") || strings.Contains(req.URL.Path, "/ledgers/"))
		if !write || lost.Add(1) > losses {
			apiserver.ServeHTTP(w, req)
			return
		}
		apiserver.ServeHTTP(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	})
	defer replica.Intercept(nil)
	r.check(persist(r.Context(), func() error {
		if lost.Load() < losses && replica.Running() {
			return fmt.Errorf("the replica has made only %d writes", lost.Load())
		}
		return nil
	}))
}

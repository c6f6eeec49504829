//go:build soak

package soak

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// writer is a way to ask for a count.
type writer int

const (
	// person and autoscaler ask a Scaler. direct and helm write the workload, through the guard.
	person writer = iota
	autoscaler
	direct
	helm
)

func (w writer) String() string {
	return [...]string{"a person", "an autoscaler", "a direct writer", "Helm"}[w]
}

// maxRepeats is how often an autoscaler asks again for a count that it is refused.
const maxRepeats = 20

// anyGroup is the group of a call that may change several.
const anyGroup = -1

// call is a request and what came of it.
type call struct {
	by                 writer
	group              int
	start, end         time.Time
	code               int
	requested, granted int32
	warned, rollback   bool
	// revision is the object's after the request, or 0 if the answer does not tell.
	revision int64
}

type caller struct {
	scaleclient.Client
	writer
}

// callers are two people and two autoscalers at each replica and at kube-apiserver, and six direct writers.
func (r *run) callers() (callers []caller) {
	for by, as := range []*rest.Config{
		person: r.cluster.User("editor"), autoscaler: r.cluster.User("system:serviceaccount:kube-system:horizontal-pod-autoscaler"), direct: r.cluster.Admin,
	} {
		configs := []*rest.Config{as, as, as}
		for i, replica := range r.cluster.Replicas {
			if writer(by) != direct {
				var err error
				configs[i], err = replica.Direct(r.Context(), as)
				r.check(err)
			}
		}
		for _, config := range configs {
			c := caller{scaleclient.New(config), writer(by)}
			callers = append(callers, c, c)
		}
	}
	return callers
}

func (r *run) request(load context.Context, c caller, random *rand.Rand) {
	for load.Err() == nil {
		r.requesting.RLock()
		role := r.roles[random.IntN(len(r.roles))]
		g, counts := role.firstRequested()+random.IntN(role.groups-role.firstRequested()), []int32{random.Int32N(maxCount + 1)}
		switch {
		case role.perRole() && c.writer != direct:
			g, counts[0] = anyGroup, counts[0]*2
		case random.IntN(4) == 0:
			// A reversal ends where it began, so a stale view looks right.
			counts = []int32{3, 2, 3}
		}
		for _, n := range counts {
			// A writer that keeps putting its count back makes Scalers back off.
			if role.resuming.Load() || c.writer == direct && role.lastDirect[g].Load() == n {
				continue
			}
			// An autoscaler asks again at every sync. Those answers come from the cache, while others change the role.
			for i := 0; r.ask(c, role, g, n, random).warned && c.writer == autoscaler && i < maxRepeats && !role.resuming.Load(); i++ {
				r.repeated.Add(1)
			}
		}
		r.requesting.RUnlock()
	}
}

func (r *run) ask(c caller, role *role, g int, replicas int32, random *rand.Rand) call {
	made := r.make(role, call{by: c.writer, group: g, requested: replicas}, func(ctx context.Context) scaleclient.Answer {
		scaler := c.Scaler(namespace, role.name)
		if g != anyGroup {
			scaler = c.Scaler(namespace, role.group(g))
		}
		switch {
		case c.writer == person:
			return scaler.Set(ctx, replicas)
		case c.writer == autoscaler:
			return scaler.Update(ctx, replicas)
		case role.listed:
			return r.editSearch(ctx, role, func(sets []nodeSet) { setOf(sets, g).Count = replicas })
		case random.IntN(2) == 0:
			return c.StatefulSet(namespace, role.group(g)).Set(ctx, replicas)
		}
		return c.Field("apps/v1", "statefulsets", namespace, role.group(g), "/spec/replicas").Set(ctx, replicas)
	})
	if made.by == direct && made.code == http.StatusOK {
		role.lastDirect[g].Store(replicas)
	}
	return made
}

// make makes a request and keeps what came of it.
func (r *run) make(role *role, made call, send func(context.Context) scaleclient.Answer) call {
	// It outlasts a pause and Plimsoll's own patience, so that a request is over when it returns.
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	made.start = time.Now()
	answer := send(ctx)
	made.end, made.code, made.granted, made.warned = time.Now(), answer.Code, answer.Spec.Replicas, answer.Warning != ""
	if made.by == direct || !role.listed && !role.perRole() {
		made.revision = revision(answer.ResourceVersion)
	}
	if answer.Err != nil && made.code == http.StatusOK {
		made.code = 0
	}
	role.mu.Lock()
	role.calls = append(role.calls, made)
	role.mu.Unlock()
	switch conditional := made.by == autoscaler || made.by == direct && role.listed; {
	case made.code == http.StatusOK, made.code == http.StatusForbidden, made.code == http.StatusConflict && conditional:
		r.answered.Add(1)
	case made.code == http.StatusConflict:
		r.Errorf("a request without preconditions got: %v", answer.Err)
	default:
		r.failed.Add(1)
		time.Sleep(100 * time.Millisecond)
	}
	return made
}

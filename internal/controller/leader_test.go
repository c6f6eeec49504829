package controller

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	// -rapid.seed picks other cases, and -rapid.checks more.
	utilruntime.Must(errors.Join(flag.Set("rapid.seed", "1876"), flag.Set("rapid.nofailfile", "true")))
	m.Run()
}

// leader runs the controllers on a cluster in memory. As in a real one, each is woken only by the
// changes that it asks for, and at the times that it names.
type leader struct {
	tester
	*memory.Cluster
	replica *memory.Replica
	hooks   *memory.Webhooks
	listing listing
	clock   *clocktesting.FakeClock
	queue   map[task]queued
	// runs counts the reconciles.
	runs int
}

// tester is what a test and a property have in common.
type tester interface {
	rapid.TB
	Context() context.Context
}

type task struct {
	controller string
	key        any
}

type queued struct {
	at  time.Time
	run func()
}

type noAutoscalers struct{ *memory.Replica }

func (n noAutoscalers) Checker(resolver *bounds.Resolver) findings.Checker {
	return findings.Checker{Resolver: resolver, Inventory: n.Inventory, Index: &findings.Index{}}
}

// lead starts a cluster with the StatefulSets a, b, c and so on.
func lead(t tester, counts ...int32) *leader {
	clock := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	l := &leader{tester: t, Cluster: memory.New(clock), clock: clock, queue: map[task]queued{}}
	l.Put(memory.Product("halting: false"))
	for i, n := range counts {
		l.Put(memory.StatefulSet(string(rune('a'+i)), n))
	}
	r := l.Start()
	l.replica = r
	l.hooks = &memory.Webhooks{Changes: r.Changes}
	l.listing = listing{r.Inventory, r.Lookups, r.Cache, l.hooks, newLists()}
	generated := generator{r.Inventory, r.Lookups, r.Cache, r.API, memory.Status{API: r.API}}
	run(l, "moves", NewMover(r.Inventory, r.Lookups, r.Writer, r.Contests, l))
	run(l, "ledgers", ledgers{r.Inventory, r.Lookups, r.API, l})
	run(l, "scalers", scalerRecords{r.Inventory, r.Lookups, r.API, newRests(clock)})
	run(l, "roles", roleStatus{r.Inventory, r.Lookups, guarding{l.listing, func() string { return "" }}, noAutoscalers{r}, generated.status, l, newRests(clock)})
	run(l, "instances", generated)
	run(l, "templates", templateStatus{generated, newRests(r.Lookups.Clock)})
	return l
}

func run[T comparable](l *leader, name string, r reconciler[T]) {
	var after func(T, time.Duration)
	after = func(key T, wait time.Duration) {
		at := l.clock.Now().Add(wait)
		if known, ok := l.queue[task{name, key}]; ok && known.at.Before(at) {
			return
		}
		l.queue[task{name, key}] = queued{at, func() {
			if again, err := r.Reconcile(context.Background(), key); err != nil {
				l.Fatalf("%s: %v", name, err)
			} else if again > 0 {
				after(key, again)
			}
		}}
	}
	l.replica.Changes.Subscribe(func(change cluster.Change) { r.Enqueue(change, after) })
}

// pass lets some time go by.
func (l *leader) pass(d time.Duration) {
	l.Helper()
	for end, start := l.clock.Now().Add(d), l.runs; ; l.runs++ {
		l.replica.Cache.Objects()
		first, next := task{}, queued{at: end}
		for t, q := range l.queue {
			if q.at.Before(next.at) || q.at.Equal(next.at) && t.controller > first.controller {
				first, next = t, q
			}
		}
		if next.at.After(l.clock.Now()) {
			l.clock.SetTime(next.at)
		}
		if next.run == nil {
			return
		} else if l.runs > start+2000 {
			l.Fatal("the controllers do not come to rest")
		}
		delete(l.queue, first)
		next.run()
	}
}

// settles checks the counts after ten seconds.
func (l *leader) settles(want ...int32) {
	l.Helper()
	l.pass(10 * time.Second)
	if got := l.Now().Counts(); !slices.Equal(want, got) {
		l.Fatalf("the counts settle at %v, not %v", got, want)
	}
}

// role stores the role r.
func (l *leader) role(spec string) {
	role := memory.Role("r", spec)
	if stored := l.Now().Roles["r"]; stored != nil {
		role.Status = stored.Status
	}
	l.Put(role)
}

// conditions gives those of a role, such as "Ready=Enforced: The bounds are enforced.", one to a line.
func (l *leader) conditions(role string) (lines string) {
	for _, c := range l.Now().Roles[role].Status.Conditions {
		lines += c.Type + "=" + c.Reason + ": " + c.Message + "\n"
	}
	return lines
}

func (l *leader) says(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// apply makes a direct write, and returns the message of its denial, or "".
func (l *leader) apply(w *workloads.Workload) string {
	l.Helper()
	verdict, err := l.replica.Apply(l.Context(), w)
	if err != nil {
		l.Fatal(err)
	} else if verdict.Action == bounds.Deny {
		return verdict.Message()
	}
	return ""
}

func (l *leader) passes(w *workloads.Workload) {
	l.Helper()
	if denial := l.apply(w); denial != "" {
		l.Fatal(denial)
	}
}

// remove deletes a workload through the guard, and returns the message of its denial, or "".
func (l *leader) remove(name string) string {
	l.Helper()
	w := l.Now().Workloads[name]
	verdict, err := l.replica.Admit(l.Context(), bounds.Write{Before: w})
	if err != nil {
		l.Fatal(err)
	} else if verdict.Action == bounds.Deny {
		return verdict.Message()
	}
	l.Remove(w)
	return ""
}

var roleKey = types.NamespacedName{Namespace: memory.Namespace, Name: "r"}

package kinds

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const (
	// fillWait is how long after a watch has started its callers wait for it. Later ones fail at once.
	fillWait = 3 * time.Second
	// RecheckPeriod is how often to ask again about a kind that is unavailable.
	RecheckPeriod = time.Minute
	// forgetAfter ends the search for a kind that nobody asks about any more.
	forgetAfter = 5 * RecheckPeriod
)

// State is what a watch knows: a kind and its objects, or why there are none. It is zero while
// the cache is filling.
type State struct {
	Kind *workloads.Kind
	// Uses is set for a kind of workload.
	Uses  *workloads.Uses
	Store toolscache.Store
	// Behind is set if the watch is known to be missing changes.
	Behind bool
	Err    error

	// resource is the kind's resource beside an Err, if that much is known.
	resource string
}

// Serves says why a role cannot use the kind in its way, or returns nil.
func (s State) Serves(spec plimsoll.Workloads) error {
	switch {
	case s.Err != nil:
		return s.Err
	case spec.Counts == nil:
		return s.Uses.NoScale
	case s.Uses.NoCounts != nil:
		return s.Uses.NoCounts
	}
	return bounds.CheckPath(spec.Counts, s.Uses.Schemas[s.Kind.Version])
}

// mayBe reports whether a kind that cannot be used may be a resource.
func (s State) mayBe(kind schema.GroupVersionKind, resource string) bool {
	if s.resource != "" {
		return s.resource == resource
	}
	usual, _ := meta.UnsafeGuessKindToResource(kind)
	return usual.Resource == resource || errors.Is(s.Err, errProbe) || !bounds.IsUnavailable(s.Err)
}

// Watch follows one kind.
type Watch struct {
	Consumer
	key Key
	// wake ends a pause early. The channel that is sent is closed once callers wait for the new look.
	wake chan chan struct{}
	gap  Gap

	mu    sync.Mutex
	state State
	// known is closed while state is set, and emptied is when it last became zero.
	known   chan struct{}
	emptied time.Time
	asked   time.Time
	// reported is the last state that was not zero.
	reported string
}

func newWatch(key Key, consumer Consumer) *Watch {
	return &Watch{Consumer: consumer, key: key, wake: make(chan chan struct{}), known: make(chan struct{}), emptied: time.Now(), asked: time.Now()}
}

func (w *Watch) current() State {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state
}

// Await returns the watch's state once it has one.
func (w *Watch) Await(ctx context.Context) State {
	w.mu.Lock()
	state, known, emptied := w.state, w.known, w.emptied
	w.asked = time.Now()
	w.mu.Unlock()
	if state != (State{}) {
		state.Behind = state.Err == nil && !w.gap.Closed()
		return state
	} else if builtin := workloads.Builtin(w.key.Kind.GroupKind()); builtin != nil && w.key.Purpose == AsWorkload {
		// It need not be looked for, and can be read live while its cache is filling.
		return State{Kind: builtin, Uses: discover.BuiltinUses(builtin), Behind: true}
	}
	select {
	case <-known:
		return w.Await(ctx)
	case <-ctx.Done():
	case <-time.After(time.Until(emptied.Add(fillWait))):
	}
	return State{Err: fmt.Errorf("the cache of %s is filling", w.key.Kind.Kind)}
}

// pause waits before the next look. retry can cut it short, but not below firstPause.
func (w *Watch) pause(ctx context.Context, d time.Duration) {
	sleep(ctx, firstPause)
	select {
	case <-ctx.Done():
	case <-time.After(d - firstPause):
	case woken := <-w.wake:
		w.set(State{})
		close(woken)
	}
}

// sleep reports false if ctx has ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// retry is Await, but first has a watch that is pausing look again.
func (w *Watch) retry(ctx context.Context) State {
	woken := make(chan struct{})
	select {
	case w.wake <- woken:
		<-woken
	default:
	}
	return w.Await(ctx)
}

// set changes the state, and reports whether that is news. The zero state makes callers wait.
func (w *Watch) set(state State) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var none State
	switch {
	case w.state == none && state != none:
		close(w.known)
	case w.state != none && state == none:
		w.known, w.emptied = make(chan struct{}), time.Now()
	}
	if w.state = state; state != none {
		summary := fmt.Sprint(state.Err, state.Kind)
		if uses := state.Uses; uses != nil {
			summary += fmt.Sprint(uses.NoScale, uses.NoCounts, uses.Generation)
		}
		changed, w.reported = summary != w.reported, summary
	}
	return changed
}

func (w *Watch) forgotten() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.key.Purpose != AsOptional && workloads.Builtin(w.key.Kind.GroupKind()) == nil && time.Since(w.asked) > forgetAfter
}

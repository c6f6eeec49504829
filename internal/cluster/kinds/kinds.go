// Package kinds follows kinds that may be installed, removed, granted or revoked at any time.
package kinds

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// Purpose is what Plimsoll wants of a kind, and so which rights it needs.
type Purpose int

// The purposes.
const (
	AsWorkload Purpose = iota
	AsOwner
	// AsOptional is for kinds that Plimsoll always looks for.
	AsOptional
)

// Key names a watch. That of a workload has no version: it follows the preferred one.
type Key struct {
	Kind    schema.GroupVersionKind
	Purpose Purpose
}

// Consumer takes a watch's objects.
type Consumer struct {
	// Transform gives what is kept of an object, and passed to Handler.
	Transform func(*workloads.Kind, runtime.Object) (any, error)
	Handler   toolscache.ResourceEventHandler
}

// Source is the cluster, as far as Watches need it.
type Source interface {
	// Find looks for a kind, and checks that Plimsoll may use it. The State has a Kind if it was found.
	Find(context.Context, Key) (State, error)
	// AwaitChange returns once the definition that was found may have changed, or ctx has ended.
	AwaitChange(context.Context, State)
	// ListWatch gives the objects of a kind, and an example of their type.
	ListWatch(*workloads.Kind, Purpose) (*toolscache.ListWatch, runtime.Object)
}

// Watches starts a watch when it is first asked for.
type Watches struct {
	ctx     context.Context
	source  Source
	changed func()

	mu      sync.RWMutex
	watches map[Key]*Watch
}

// New returns Watches that run until ctx ends. changed is called when a kind comes or goes.
func New(ctx context.Context, source Source, changed func()) *Watches {
	return &Watches{ctx: ctx, source: source, changed: changed, watches: map[Key]*Watch{}}
}

// Ensure returns the watch of a key. If there is none, it starts one for the given consumer.
func (ws *Watches) Ensure(key Key, consumer func() Consumer) *Watch {
	ws.mu.RLock()
	w := ws.watches[key]
	ws.mu.RUnlock()
	if w != nil {
		return w
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.watches[key] == nil {
		ws.watches[key] = newWatch(key, consumer())
		go ws.supervise(ws.watches[key])
	}
	return ws.watches[key]
}

// Filled fails while a cache is filling. One that takes too long counts as unavailable, unless
// it is of StatefulSets or Deployments.
func (ws *Watches) Filled() error {
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	for key, w := range ws.watches {
		if state := w.current(); state == (State{}) {
			return fmt.Errorf("the cache of %s is filling", key.Kind.Kind)
		}
	}
	return nil
}

// Resource returns the kind of workload that is a resource, or nil. If no watch has it now, it asks those
// that wanted gives. A write to a resource shows that it exists, so a kind that was missing is looked for at once.
func (ws *Watches) Resource(ctx context.Context, resource schema.GroupResource, wanted func() []*Watch) (_ *workloads.Kind, unknown error) {
	if kind := ws.known(resource); kind != nil {
		return kind, nil
	}
	asked := map[*Watch]bool{}
	for _, w := range wanted() {
		if asked[w] {
			continue
		}
		asked[w] = true
		switch state := w.retry(ctx); {
		case state.Err == nil && state.Kind.Resource == resource.Resource:
			return state.Kind, nil
		case state.Err != nil && state.mayBe(w.key.Kind, resource.Resource):
			unknown = state.Err
		}
	}
	return nil, unknown
}

func (ws *Watches) known(resource schema.GroupResource) *workloads.Kind {
	for _, kind := range []*workloads.Kind{workloads.StatefulSet, workloads.Deployment} {
		if kind.GVR().GroupResource() == resource {
			return kind
		}
	}
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	for key, w := range ws.watches {
		if kind := w.current().Kind; key.Purpose == AsWorkload && kind != nil && kind.GVR().GroupResource() == resource {
			return kind
		}
	}
	return nil
}

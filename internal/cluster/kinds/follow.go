package kinds

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

const (
	// A kind that is missing or not permitted is looked for again after a pause that doubles.
	firstPause = time.Second
	maxPause   = 30 * time.Second
	// maxFill is how long the first list of a custom kind may hold up readiness.
	maxFill = 20 * time.Second
)

// supervise looks for a watch's kind, follows it while it can be had, and begins again.
func (ws *Watches) supervise(w *Watch) {
	for pause := firstPause; ws.ctx.Err() == nil; pause = min(2*pause, maxPause) {
		found := ws.probe(ws.ctx, w.key)
		err := found.Err
		if err == nil {
			pause, err = firstPause, ws.follow(ws.ctx, w, found)
		}
		// Without StatefulSets and Deployments a replica is of no use, so it stays unready.
		if ws.ctx.Err() == nil && (!errors.Is(err, errProbe) || workloads.Builtin(w.key.Kind.GroupKind()) == nil) {
			ws.settle(w, State{Err: err, resource: found.resource})
		}
		if w.forgotten() {
			ws.mu.Lock()
			delete(ws.watches, w.key)
			ws.mu.Unlock()
			return
		}
		w.pause(ws.ctx, wait.Jitter(pause, 0.1))
	}
}

func (ws *Watches) settle(w *Watch, state State) {
	if w.set(state) {
		klog.InfoS("A watched kind has changed", "kind", w.key.Kind.GroupKind().String(), "available", state.Err == nil, "cause", state.Err)
		ws.changed()
	}
}

// follow runs an informer until its kind is gone or no longer permitted, and says which.
func (ws *Watches) follow(ctx context.Context, w *Watch, found State) error {
	kind := found.Kind
	w.set(State{})
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	lister, example := ws.source.ListWatch(kind, w.key.Purpose)
	informer := toolscache.NewSharedInformer(w.gap.Follow(lister), example, 0)
	registration, err := informer.AddEventHandler(w.Handler)
	err = errors.Join(err, informer.SetTransform(func(obj any) (any, error) {
		if raw, ok := obj.(runtime.Object); ok {
			return w.Transform(kind, raw)
		}
		return obj, nil
	}), informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
			return
		}
		// A kube-apiserver that is starting gives both answers for a moment, so ask again later.
		sleep(ctx, 3*time.Second)
		switch now := ws.probe(ctx, w.key); {
		case now.Err != nil && !errors.Is(now.Err, errProbe):
			stop(now.Err)
		case now.Err == nil && now.Kind.GVR() != kind.GVR():
			stop(fmt.Errorf("%s has moved to version %s", kind.Kind, now.Kind.Version))
		}
	}))
	if err != nil {
		return err
	}
	var filling sync.WaitGroup
	filling.Go(func() {
		stop(ws.keepState(ctx, w, State{Kind: kind, Uses: found.Uses, Store: informer.GetStore()}, registration.HasSynced))
	})
	informer.RunWithContext(ctx)
	filling.Wait()
	// Callers must see why the objects are gone before they see that they are.
	if ws.ctx.Err() == nil {
		ws.settle(w, State{Err: context.Cause(ctx), resource: kind.Resource})
		for _, obj := range informer.GetStore().List() {
			w.Handler.OnDelete(obj)
		}
	}
	return context.Cause(ctx)
}

// keepState sets a watch's state once its cache is full, and keeps it up to date. It returns when ctx
// ends, or with the cause for which the kind must be listed again.
func (ws *Watches) keepState(ctx context.Context, w *Watch, state State, synced toolscache.InformerSynced) error {
	kind := state.Kind
	patient, cancel := context.WithTimeout(ctx, maxFill)
	defer cancel()
	// Its conversion webhook or its own API server may be down. The informer keeps trying.
	if kind.NewTyped() == nil && !toolscache.WaitForCacheSync(patient.Done(), synced) && ctx.Err() == nil {
		slow := bounds.UnavailableError(fmt.Sprintf("%s could not be listed within %s", kind.GVR().GroupResource(), maxFill))
		ws.settle(w, State{Err: slow, resource: kind.Resource})
	}
	if toolscache.WaitForCacheSync(ctx.Done(), synced) {
		ws.settle(w, state)
	}
	// The chart may grant another use of the kind, and an upgrade of its operator change its schema.
	for w.key.Purpose == AsWorkload && kind.NewTyped() == nil && ws.awaitChange(ctx, state) {
		if now := ws.probe(ctx, w.key); now.Err == nil && reflect.DeepEqual(now.Kind, kind) {
			state.Uses = now.Uses
			ws.settle(w, state)
		} else if now.Err == nil {
			return fmt.Errorf("the definition of %s has changed", kind.Kind)
		}
	}
	<-ctx.Done()
	return nil
}

// awaitChange reports false if ctx has ended first. It waits at most maxPause, since no watch tells of new rights.
func (ws *Watches) awaitChange(ctx context.Context, state State) bool {
	patient, cancel := context.WithTimeout(ctx, maxPause)
	defer cancel()
	ws.source.AwaitChange(patient, state)
	// Discovery follows a definition a moment later.
	return sleep(ctx, firstPause)
}

package autoscalers

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/plimsoll-io/plimsoll/internal/events"
	"github.com/plimsoll-io/plimsoll/internal/findings"
	"github.com/plimsoll-io/plimsoll/internal/host"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// grace lets an autoscaler, a role and a workload that are applied together all arrive.
const grace = 3 * time.Second

// Orphans reports ScalerNotFound, the one finding that belongs to no role.
type Orphans struct {
	watcher  *Watcher
	recorder *events.Recorder

	mu    sync.Mutex
	found map[types.NamespacedName][]corev1.ObjectReference
}

// ReportOrphans adds the controller.
func ReportOrphans(mgr manager.Manager, w *Watcher, recorder *events.Recorder) (*Orphans, error) {
	o := &Orphans{watcher: w, recorder: recorder, found: map[types.NamespacedName][]corev1.ObjectReference{}}
	var first sync.Once
	return o, host.AddController(mgr, w.host, "orphans", o.reconcile,
		func(_ context.Context, change host.Change, queue workqueue.TypedRateLimitingInterface[types.NamespacedName]) {
			first.Do(func() {
				for _, target := range w.index.Targets() {
					if target.IsScaler() {
						queue.AddAfter(types.NamespacedName{Namespace: target.Namespace, Name: target.Name}, grace)
					}
				}
			})
			if change.Routine {
				return
			}
			roles, groups := w.host.Reach(change)
			for key := range roles.Union(groups).Insert(change.Scalers...) {
				queue.AddAfter(key, grace)
			}
		})
}

func (o *Orphans) reconcile(ctx context.Context, scaler types.NamespacedName) (reconcile.Result, error) {
	o.mu.Lock()
	known := o.found[scaler]
	o.mu.Unlock()
	var orphans []corev1.ObjectReference
	for _, a := range o.watcher.index.Targeting(findings.ScalerTarget(scaler.Namespace, scaler.Name)) {
		found, err := o.watcher.Check(ctx, a)
		if err != nil {
			return reconcile.Result{}, err
		}
		if len(found) == 0 || found[0].Type != plimsoll.FindingScalerNotFound {
			continue
		}
		orphans = append(orphans, a.ObjectReference)
		if !slices.Contains(known, a.ObjectReference) {
			event := Event(found[0])
			event.Standing = true
			o.recorder.Record(event)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.found[scaler] = orphans; len(orphans) == 0 {
		delete(o.found, scaler)
	}
	return reconcile.Result{}, nil
}

// Count is the number of autoscalers whose Scaler is missing. It is 0 except on the leader.
func (o *Orphans) Count() (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, orphans := range o.found {
		n += len(orphans)
	}
	return n
}

// Event announces a finding on its autoscalers.
func Event(f findings.Finding) events.Event {
	event := events.Event{Warning: true, Action: "Check", Reason: string(f.Type), Message: f.Message}
	for _, a := range f.Autoscalers {
		event.Subjects = append(event.Subjects, a.ObjectReference)
	}
	return event
}

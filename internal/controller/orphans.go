package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// grace lets an autoscaler, a role and a workload that are applied together all arrive.
const grace = 3 * time.Second

// autoscalerIndex finds autoscalers by the name of their target.
type autoscalerIndex interface {
	Names() []types.NamespacedName
	Naming(types.NamespacedName) []*findings.Autoscaler
	CheckerIn(ctx context.Context, namespace string) (findings.Checker, error)
}

// orphanReporter reports ScalerNotFound, the one finding that belongs to no role.
type orphanReporter struct {
	autoscalers autoscalerIndex
	events      Events
	first       sync.Once

	mu    sync.Mutex
	found map[types.NamespacedName][]orphan
}

// orphan is an autoscaler and what was said of it. The cause can change while it stays one.
type orphan struct {
	autoscaler corev1.ObjectReference
	message    string
}

func (o *orphanReporter) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	o.first.Do(func() {
		for _, name := range o.autoscalers.Names() {
			after(name, grace)
		}
	})
	if change.Routine {
		return
	}
	roles, groups := change.Affected()
	names := roles.Union(groups).Insert(change.Scalers...)
	// An autoscaler may have waited for a workload that no role turns out to select.
	for _, workload := range change.Workloads {
		if name := (types.NamespacedName{Namespace: workload.Namespace, Name: workload.Name}); len(o.autoscalers.Naming(name)) > 0 {
			names.Insert(name)
		}
	}
	for key := range names {
		after(key, grace)
	}
}

func (o *orphanReporter) Reconcile(ctx context.Context, scaler types.NamespacedName) (time.Duration, error) {
	o.mu.Lock()
	known := o.found[scaler]
	o.mu.Unlock()
	var orphans []orphan
	for _, a := range o.autoscalers.Naming(scaler) {
		if !a.Target.IsScaler() {
			continue
		}
		checker, err := o.autoscalers.CheckerIn(ctx, a.Namespace)
		if err != nil {
			return 0, err
		}
		found, err := checker.Check(ctx, a)
		if err != nil {
			return 0, err
		}
		if len(found) == 0 || found[0].Type != plimsoll.FindingScalerNotFound {
			continue
		}
		orphans = append(orphans, orphan{a.ObjectReference, found[0].Message})
		if !slices.Contains(known, orphans[len(orphans)-1]) {
			event := findingEvent(found[0])
			event.Standing = true
			o.events.Event(event)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.found[scaler] = orphans
	if len(orphans) == 0 {
		delete(o.found, scaler)
	}
	return 0, nil
}

// count is the number of autoscalers whose Scaler is missing, by namespace. Only the leader knows of any.
func (o *orphanReporter) count() map[string]int {
	o.mu.Lock()
	defer o.mu.Unlock()
	counts := map[string]int{}
	for scaler, orphans := range o.found {
		counts[scaler.Namespace] += len(orphans)
	}
	return counts
}

// findingEvent announces a finding on its autoscalers.
func findingEvent(f findings.Finding) report.Event {
	event := report.Event{Warning: true, Action: "Check", Reason: string(f.Type), Message: f.Message}
	for _, a := range f.Autoscalers {
		event.Subjects = append(event.Subjects, a.ObjectReference)
	}
	return event
}

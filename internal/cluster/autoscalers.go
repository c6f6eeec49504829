package cluster

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Autoscalers indexes autoscalers, on every replica.
type Autoscalers struct {
	caches  *Caches
	changes *Changes
	lookups *lookup.Lookups
	index   *findings.Index
	// observer is set on the leader.
	observer atomic.Pointer[func(before, after *findings.Autoscaler)]
}

// WatchAutoscalers starts the index. KEDA may be installed or removed at any time.
func WatchAutoscalers(ctx context.Context, caches *Caches, lookups *lookup.Lookups) (*Autoscalers, error) {
	w := &Autoscalers{caches: caches, changes: caches.changes, lookups: lookups, index: &lookups.Autoscalers}
	caches.objectWatch(findings.ScaledObjectKind, kinds.AsOptional, func(before, after *unstructured.Unstructured) {
		was, _ := fromScaledObject(before)
		is, err := fromScaledObject(after)
		if err != nil && (before == nil || before.GetGeneration() != after.GetGeneration()) {
			klog.ErrorS(err, "Ignoring a malformed ScaledObject", "object", klog.KObj(after))
		}
		w.changed(was, is)
	})
	return w, inform(ctx, caches, &autoscalingv2.HorizontalPodAutoscaler{}, func(before, after *autoscalingv2.HorizontalPodAutoscaler) {
		w.changed(fromHPA(before), fromHPA(after))
	})
}

func fromHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) *findings.Autoscaler {
	if hpa == nil {
		return nil
	}
	return findings.FromHPA(hpa)
}

func fromScaledObject(obj *unstructured.Unstructured) (*findings.Autoscaler, error) {
	if obj == nil {
		return nil, nil
	}
	return findings.FromObject(obj)
}

func (w *Autoscalers) changed(before, after *findings.Autoscaler) {
	if reflect.DeepEqual(before, after) {
		return
	}
	w.index.Replace(before, after)
	if observe := w.observer.Load(); observe != nil {
		(*observe)(before, after)
	}
	var change Change
	for _, a := range []*findings.Autoscaler{before, after} {
		if a == nil {
			continue
		}
		change.Workloads = append(change.Workloads, w.changes.objects.Holding(a.Namespace, a.Target.Name)...)
		if !a.Target.IsScaler() {
			continue
		}
		change.Scalers = append(change.Scalers, types.NamespacedName{Namespace: a.Namespace, Name: a.Target.Name})
		if role := w.changes.objects.Role(a.Namespace, a.Target.Name); role != nil {
			change.Roles = append(change.Roles, role)
		}
	}
	w.changes.Publish(change)
}

// Of lists the objects that target a Scaler. A ScaledObject's HPA is among them, since it is
// the one that reports a success.
func (w *Autoscalers) Of(namespace, scaler string) (objects []corev1.ObjectReference) {
	for _, a := range w.index.Objects(findings.ScalerTarget(namespace, scaler)) {
		objects = append(objects, a.ObjectReference)
	}
	return objects
}

// OnChange has observe called with every change to an autoscaler, once the index shows it. The side
// that does not exist is nil. There is one observer.
func (w *Autoscalers) OnChange(observe func(before, after *findings.Autoscaler)) {
	w.observer.Store(&observe)
}

// Naming lists the objects whose target, of any kind, has a name.
func (w *Autoscalers) Naming(name types.NamespacedName) []*findings.Autoscaler {
	return w.index.Naming(name)
}

// Names lists the name of everything that an autoscaler targets.
func (w *Autoscalers) Names() []types.NamespacedName { return w.index.Names() }

// Checker checks autoscalers against the cache.
func (w *Autoscalers) Checker(resolver *bounds.Resolver) findings.Checker {
	objects := w.changes.objects
	return findings.Checker{Resolver: resolver, Inventory: objects, Index: w.index, Templates: func(name string) []*plimsoll.ScalingRoleTemplate {
		namespace := templates.NamespaceOf(name, objects.Namespace(name), w.lookups.OwnNamespace)
		return slices.DeleteFunc(objects.Templates(), func(t *plimsoll.ScalingRoleTemplate) bool {
			return !templates.Covers(t, namespace) || !templates.MayCreate(t, namespace)
		})
	}}
}

// CheckerIn is Checker for a namespace. It fails while the caches are filling.
func (w *Autoscalers) CheckerIn(ctx context.Context, namespace string) (findings.Checker, error) {
	if err := w.caches.Ready(); err != nil {
		return findings.Checker{}, err
	}
	resolver, err := w.lookups.In(namespace, lookup.Cached).Resolver(ctx)
	return w.Checker(resolver), err
}

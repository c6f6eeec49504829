// Package memory is a small cluster in memory, on a clock of the test's choice. It runs Plimsoll's own lookup,
// ledger and decision in microseconds, and can have histories that a real cluster cannot be made to produce.
// What Kubernetes itself does is tested end to end.
package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Namespace is the only namespace.
const Namespace = "ns"

// Search is an operator's resource. It has no /scale.
var Search = &workloads.Kind{GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Search"}, Resource: "searches"}

// World is everything that is stored, by name, at one resourceVersion. Nothing in it is ever changed.
type World struct {
	At time.Time
	// By says who made this version.
	By        string
	Roles     map[string]*plimsoll.ScalingRole
	Templates map[string]*plimsoll.ScalingRoleTemplate
	Ledgers   map[string]*ledger.Ledger
	Records   map[string]*records.ScalerRecord
	Workloads map[string]*workloads.Workload
	Owners    map[string]*unstructured.Unstructured
}

// Counts gives the count of each StatefulSet and Deployment, in the order of their names.
func (w *World) Counts() (counts []int32) {
	for _, name := range slices.Sorted(maps.Keys(w.Workloads)) {
		if w.Workloads[name].Kind != Search {
			counts = append(counts, w.Workloads[name].Replicas)
		}
	}
	return counts
}

// Cluster is the cluster, with all its history.
type Cluster struct {
	Clock clock.Clock
	// Call makes each call of a replica. A test can have it take time, or fail.
	Call func(ctx context.Context, do func() error) error
	// Spoil, if set, changes each ledger that a replica stores. It plants a fault.
	Spoil func(*ledger.Ledger)
	// Pods gives the pods of a workload. By default each stored replica has one that is ready.
	Pods func(*workloads.Workload) []corev1.Pod

	mu      sync.Mutex
	history []*World
	events  []report.Event
}

// New returns an empty cluster.
func New(clock clock.Clock) *Cluster {
	c := &Cluster{Clock: clock, history: []*World{{}}, Call: func(_ context.Context, do func() error) error { return do() }}
	c.Pods = func(w *workloads.Workload) []corev1.Pod {
		return Pods(w.Name, strings.Repeat(".", int(cmp.Or(c.Now().Workloads[w.Name], &workloads.Workload{}).Replicas)))
	}
	return c
}

// Pods makes the pods of a StatefulSet from a row: . is ready, x is not, u has no node, and a space is missing.
func Pods(name, row string) (pods []corev1.Pod) {
	for i, state := range row {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(name, "-", i)}}
		if state != 'u' {
			pod.Spec.NodeName, pod.Status.Phase = "node", corev1.PodRunning
		}
		if state == '.' {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
		if state != ' ' {
			pods = append(pods, pod)
		}
	}
	return pods
}

// History lists every version, oldest first.
func (c *Cluster) History() []*World {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history
}

// Now is the latest version.
func (c *Cluster) Now() *World { return c.AsOf(c.Clock.Now()) }

// AsOf is the version of some time.
func (c *Cluster) AsOf(at time.Time) *World {
	history := c.History()
	i := len(history) - 1
	for i > 0 && history[i].At.After(at) {
		i--
	}
	return history[i]
}

// change makes the next version, unless edit fails.
func (c *Cluster) change(by string, edit func(w *World, version string) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := *c.history[len(c.history)-1]
	next.At, next.By = c.Clock.Now(), by
	err := edit(&next, strconv.Itoa(len(c.history)))
	if err == nil {
		c.history = append(c.history, &next)
	}
	return err
}

// RestoreSnapshot takes every object back to an earlier version, as a restore of etcd does.
func (c *Cluster) RestoreSnapshot(snapshot *World) {
	_ = c.change("snapshot", func(w *World, _ string) error {
		at := w.At
		*w = *snapshot
		w.At = at
		return nil
	})
}

// with returns a copy of a map that has an object, or lacks its name for nil.
func with[T any](objects map[string]*T, name string, obj *T) map[string]*T {
	next := map[string]*T{}
	maps.Copy(next, objects)
	if next[name] = obj; obj == nil {
		delete(next, name)
	}
	return next
}

// store gives an object the metadata that kube-apiserver would, and puts it in place of any of its name.
func store[T any, P interface {
	*T
	metav1.Object
}](w *World, objects *map[string]*T, obj P, version string, sameSpec func(old *T) bool) {
	obj.SetResourceVersion(version)
	if old := (*objects)[obj.GetName()]; old == nil {
		obj.SetUID(types.UID(obj.GetName() + "-" + version))
		obj.SetCreationTimestamp(metav1.NewTime(w.At))
		obj.SetGeneration(1)
	} else {
		obj.SetUID(P(old).GetUID())
		obj.SetCreationTimestamp(P(old).GetCreationTimestamp())
		obj.SetGeneration(P(old).GetGeneration())
		if sameSpec != nil && !sameSpec(old) {
			obj.SetGeneration(obj.GetGeneration() + 1)
		}
	}
	*objects = with(*objects, obj.GetName(), obj)
}

func (w *World) put(obj metav1.Object, version string) {
	switch obj := obj.(type) {
	case *plimsoll.ScalingRole:
		store(w, &w.Roles, obj, version, func(old *plimsoll.ScalingRole) bool { return equality.Semantic.DeepEqual(old.Spec, obj.Spec) })
	case *plimsoll.ScalingRoleTemplate:
		store(w, &w.Templates, obj, version, func(old *plimsoll.ScalingRoleTemplate) bool { return equality.Semantic.DeepEqual(old.Spec, obj.Spec) })
	case *ledger.Ledger:
		store(w, &w.Ledgers, obj, version, nil)
	case *records.ScalerRecord:
		store(w, &w.Records, obj, version, nil)
	case *workloads.Workload:
		// Its controller sees every spec at once, so only the pods show that a group has not settled.
		obj.Unseen = false
		store(w, &w.Workloads, obj, version, func(old *workloads.Workload) bool { return old.Replicas == obj.Replicas && obj.Kind != Search })
	case *unstructured.Unstructured:
		store(w, &w.Owners, obj, version, nil)
	}
}

// Put stores an object with no admission. The cluster keeps it, so the caller must not change it afterwards.
func (c *Cluster) Put(obj metav1.Object) {
	_ = c.change("test", func(w *World, version string) error {
		w.put(obj, version)
		return nil
	})
}

// Remove deletes an object with no admission.
func (c *Cluster) Remove(obj metav1.Object) {
	_ = c.change("test", func(w *World, _ string) error {
		switch name := obj.GetName(); obj.(type) {
		case *plimsoll.ScalingRole:
			w.Roles = with(w.Roles, name, nil)
		case *ledger.Ledger:
			w.Ledgers = with(w.Ledgers, name, nil)
		case *records.ScalerRecord:
			w.Records = with(w.Records, name, nil)
		case *workloads.Workload:
			w.Workloads = with(w.Workloads, name, nil)
		}
		return nil
	})
}

// Replace is a write that is conditional on the version of before. Either side may be nil.
func (c *Cluster) Replace(by string, before, after *workloads.Workload) error {
	return c.change(by, func(w *World, version string) error {
		name := cmp.Or(after, before).Name
		if stored := w.Workloads[name]; (stored == nil) != (before == nil) || stored != nil && stored.ResourceVersion != before.ResourceVersion {
			return errConflict
		} else if after == nil {
			w.Workloads = with(w.Workloads, name, nil)
			return nil
		}
		w.put(new(*after), version)
		return nil
	})
}

// Event records an Event.
func (c *Cluster) Event(event report.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, event)
}

// Report drops an answer.
func (*Cluster) Report(context.Context, report.Answer) {}

// Events gives the messages of the Events of some reason, one to a line.
func (c *Cluster) Events(reason string) (messages string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range c.events {
		if event.Reason == reason {
			messages += event.Message + "\n"
		}
	}
	return messages
}

func parse[T any](format string, args ...any) *T {
	obj := new(T)
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), obj); err != nil {
		panic(err)
	}
	return obj
}

// RoleSpec makes a spec from YAML in flow style, without the braces. It selects the label role=r and
// allows autoscaling, unless it says otherwise.
func RoleSpec(fields string) plimsoll.ScalingRoleSpec {
	spec := parse[plimsoll.ScalingRoleSpec]("{%s}", fields)
	if spec.Workloads.Name == "" && spec.Workloads.Selector == nil {
		spec.Workloads.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"role": "r"}}
	}
	spec.Autoscaling, spec.DirectWrites = cmp.Or(spec.Autoscaling, plimsoll.AutoscalingAllowed), cmp.Or(spec.DirectWrites, plimsoll.DirectWritesDeny)
	return *spec
}

// Role makes a role: see RoleSpec.
func Role(name, spec string) *plimsoll.ScalingRole {
	return &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}, Spec: RoleSpec(spec)}
}

// Workload makes a workload with the label role=r, from the inside of its metadata and of its spec.
func Workload(kind *workloads.Kind, name, metadata, spec string) *workloads.Workload {
	obj := parse[unstructured.Unstructured]("{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}", kind.GroupVersion(), kind.Kind, metadata, spec)
	obj.SetNamespace(Namespace)
	obj.SetName(name)
	// Parse takes the digest from this, so that another spec is seen as a change.
	obj.SetResourceVersion(spec)
	if obj.GetLabels() == nil {
		obj.SetLabels(map[string]string{"role": "r"})
	}
	data, err := obj.MarshalJSON()
	if err != nil {
		panic(err)
	}
	w, err := kind.Parse(data)
	if err != nil {
		panic(err)
	}
	w.Selector, w.ResourceVersion = "group="+name, ""
	return w
}

// StatefulSet makes one whose owner is the Product. confirm is its confirmation, if any.
func StatefulSet(name string, replicas int32, confirm ...string) *workloads.Workload {
	metadata := "ownerReferences: [{apiVersion: example.com/v1, kind: Product, name: product, controller: true}]"
	for _, value := range confirm {
		metadata += fmt.Sprintf(", annotations: {%s: %q}", plimsoll.ConfirmScaleAnnotation, value)
	}
	return Workload(workloads.StatefulSet, name, metadata, fmt.Sprint("replicas: ", replicas))
}

// Product makes the owner, from the inside of its spec.
func Product(spec string) *unstructured.Unstructured {
	return parse[unstructured.Unstructured]("{apiVersion: example.com/v1, kind: Product, metadata: {namespace: %s, name: product}, spec: {%s}}", Namespace, spec)
}

// Backup returns an object as a backup has it: without its UID, its version, its owners and its status.
func Backup[T client.Object](obj T) T {
	saved := obj.DeepCopyObject().(T)
	saved.SetUID("")
	saved.SetResourceVersion("")
	saved.SetOwnerReferences(nil)
	if role, ok := any(saved).(*plimsoll.ScalingRole); ok {
		role.Status = plimsoll.ScalingRoleStatus{}
	}
	return saved
}

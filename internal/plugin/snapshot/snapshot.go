// Package snapshot lets the plugin run the server's own evaluation, on objects from files or
// read once from a cluster.
package snapshot

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// Snapshot is a set of objects that does not change while it is evaluated.
type Snapshot struct {
	Inventory inventory.Inventory
	Index     findings.Index
	Now       time.Time
	// SingleNode is nil if the topology is not known.
	SingleNode     *bool
	MaxReplicas    int32
	ScalersOff     bool
	RecoveryPeriod time.Duration
	// Find returns an owner or a related object, or nil.
	Find func(context.Context, workloads.Ref) (*unstructured.Unstructured, error)
	// ListPods lists a workload's pods. It is nil if there is no cluster.
	ListPods func(context.Context, *workloads.Workload) ([]corev1.Pod, error)
	// Asker sends probes. Without one, the rules that go by how the product is now are left out.
	Asker answers.Asker

	autoscalers map[[3]string]*findings.Autoscaler
}

// PutAutoscaler adds an autoscaler, in place of any other of its name.
func (s *Snapshot) PutAutoscaler(a *findings.Autoscaler) {
	if s.autoscalers == nil {
		s.autoscalers = map[[3]string]*findings.Autoscaler{}
	}
	key := [3]string{a.Namespace, a.Kind, a.Name}
	s.Index.Replace(s.autoscalers[key], a)
	s.autoscalers[key] = a
}

// Autoscalers lists the autoscalers in order, without the HPAs of ScaledObjects.
func (s *Snapshot) Autoscalers() []*findings.Autoscaler {
	all := slices.SortedFunc(maps.Values(s.autoscalers), func(a, b *findings.Autoscaler) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return slices.DeleteFunc(all, func(a *findings.Autoscaler) bool { return a.Delegate })
}

// Checker returns a Checker, with its Resolver, for use in one namespace.
func (s *Snapshot) Checker() findings.Checker {
	// A snapshot counts as live, since there is no better reading to be had.
	resolver := &bounds.Resolver{
		Source: source{bounds.Stored{Inventory: &s.Inventory}, s}, Live: true, Now: s.Now, MaxReplicas: s.MaxReplicas, ScalersOff: s.ScalersOff,
		RecoveryPeriod: cmp.Or(s.RecoveryPeriod, time.Minute), Asker: s.Asker, SkipsProduct: s.Asker == nil,
	}
	return findings.Checker{Resolver: resolver, Inventory: &s.Inventory, Index: &s.Index}
}

type source struct {
	bounds.Stored
	snapshot *Snapshot
}

func (s source) SingleNode(context.Context) (bool, error) {
	if s.snapshot.SingleNode == nil {
		return false, bounds.UnavailableError("cluster.singleNode is not known; pass --topology")
	}
	return *s.snapshot.SingleNode, nil
}

func (s source) Referenced(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error) {
	return s.snapshot.Find(ctx, ref)
}

func (s source) Driver(_ context.Context, g *workloads.Group, scalers ...string) (*workloads.Driver, error) {
	return s.snapshot.Index.Driver(g, scalers...), nil
}

func (s source) Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error) {
	if s.snapshot.ListPods == nil {
		return nil, bounds.UnavailableError("there is no cluster to ask")
	}
	return s.snapshot.ListPods(ctx, w)
}

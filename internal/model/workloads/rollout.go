package workloads

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Rollout is what a workload's spec and status say of its pods.
type Rollout struct {
	// Ready, Warming and Leaving count pods. A warming one is ready, and has not been so for MinReadySeconds.
	// Not every kind reports those that are leaving.
	Ready, Warming, Leaving int32
	MinReadySeconds         int32
	// FirstOrdinal is a StatefulSet's spec.ordinals.start.
	FirstOrdinal int32
	// Unseen is set while the controller has not seen the latest spec, and Updating while pods are left to be replaced.
	Unseen, Updating bool
	// Paused and OnDelete are set if the controller does not replace them by itself.
	Paused, OnDelete bool
	// ReadyUnknown is set if the status does not say how many pods are ready.
	ReadyUnknown bool
}

func rolloutOfStatefulSet(sts *appsv1.StatefulSet) Rollout {
	strategy := sts.Spec.UpdateStrategy
	r := Rollout{Unseen: sts.Status.ObservedGeneration < sts.Generation, OnDelete: strategy.Type == appsv1.OnDeleteStatefulSetStrategyType}
	r.setReady(sts.Status.ReadyReplicas, sts.Status.AvailableReplicas, sts.Spec.MinReadySeconds)
	if sts.Spec.Ordinals != nil {
		r.FirstOrdinal = sts.Spec.Ordinals.Start
	}
	// The pods below a partition are meant to stay as they are.
	var partition int32
	if strategy.RollingUpdate != nil {
		partition = ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	r.Updating = sts.Status.UpdatedReplicas < sts.Status.Replicas-partition
	return r
}

func rolloutOfDeployment(d *appsv1.Deployment) Rollout {
	r := Rollout{
		Leaving: ptr.Deref(d.Status.TerminatingReplicas, 0), Paused: d.Spec.Paused,
		Unseen: d.Status.ObservedGeneration < d.Generation, Updating: d.Status.UpdatedReplicas < d.Status.Replicas,
	}
	r.setReady(d.Status.ReadyReplicas, d.Status.AvailableReplicas, d.Spec.MinReadySeconds)
	return r
}

func (r *Rollout) setReady(ready, available, minReadySeconds int32) {
	if r.Ready, r.MinReadySeconds = ready, minReadySeconds; minReadySeconds > 0 {
		r.Warming = ready - available
	}
}

// rolloutOfCustom goes by the fields that Kubernetes' own kinds have, where the object has them.
func rolloutOfCustom(obj *unstructured.Unstructured, pods int32) Rollout {
	seen, hasSeen, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
	updated, hasUpdated, _ := unstructured.NestedInt64(obj.Object, "status", "updatedReplicas")
	_, hasReady, _ := unstructured.NestedInt64(obj.Object, "status", "readyReplicas")
	return Rollout{
		Ready: countAt(obj.Object, []string{"status", "readyReplicas"}), ReadyUnknown: !hasReady,
		Unseen: hasSeen && seen < obj.GetGeneration(), Updating: hasUpdated && updated < int64(pods),
	}
}

// maxSurgeOf fills in the defaults, which a manifest lacks.
func maxSurgeOf(strategy appsv1.DeploymentStrategy) string {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return ""
	} else if strategy.RollingUpdate == nil || strategy.RollingUpdate.MaxSurge == nil {
		return "25%"
	}
	return strategy.RollingUpdate.MaxSurge.String()
}

// Surge is how many pods a rollout adds to the group's count.
func (g *Group) Surge() int64 {
	if g.Runner == nil || g.Runner.maxSurge == "" {
		return 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(g.Runner.maxSurge)), int(g.Replicas), true)
	return int64(min(surge, int(g.Replicas)))
}

// MayBeReady is how many of the group's pods are ready by its status. Where that is unknown, all may be.
func (g *Group) MayBeReady() int32 {
	if g.RunBy == (Key{}) || g.Runner != nil && g.Runner.ReadyUnknown {
		return g.Replicas
	}
	return cmp.Or(g.Runner, &Workload{}).Ready
}

// FirstOrdinal is that of the StatefulSet which is the group, or 0.
func (g *Group) FirstOrdinal() int32 { return g.Holder.FirstOrdinal }

// Surplus is how many more pods than its count the group's StatefulSet still has. Of another kind, a rollout adds some too.
func (g *Group) Surplus() int32 {
	if g.Runner == nil || g.Runner.Kind != StatefulSet {
		return 0
	}
	return max(g.Runner.Observed-g.Replicas, 0)
}

// Unsettled says what the group's controller has left to do, and what is amiss with its pods by
// the workload's status. Each is empty if there is nothing.
func (g *Group) Unsettled() (updating, unready string) {
	w := g.Runner
	switch {
	case w == nil && g.Replicas == 0:
		return "", ""
	case w == nil:
		return g.NoRunner(), ""
	case w.Replicas > g.Replicas:
		updating = g.lags()
	case w.Unseen:
		updating = "the controller of " + w.Name + " has not seen its latest spec"
	case w.Updating && w.Paused:
		updating = w.Name + " is paused with an update left to do"
	case w.Updating && w.OnDelete:
		updating = w.Name + " has pods of an old revision, which updateStrategy OnDelete leaves until they are deleted"
	case w.Updating:
		updating = w.Name + " is being updated"
	}
	switch {
	// These pods are missing, and a step down may take them back.
	case w.Replicas < g.Replicas:
		unready = g.lags()
	case w.Leaving > 0 || w.Observed > w.Replicas:
		unready = "a pod of " + w.Name + " is leaving"
	case w.Ready < w.Replicas:
		unready = fmt.Sprintf("the status of %s has %d of %d pods ready", w.Name, w.Ready, w.Replicas)
	case w.Warming > 0:
		unready = "a pod of " + w.Name + " has not been ready for its minReadySeconds"
	}
	return updating, unready
}

func (g *Group) lags() string {
	return fmt.Sprintf("%s %s has a count of %d, not yet the declared %d", g.Runner.Kind.Kind, g.Runner.Name, g.Runner.Replicas, g.Replicas)
}

// NoRunner says why a group's Runner is nil.
func (g *Group) NoRunner() string {
	if g.RunBy == (Key{}) {
		return "the role has no workloads.counts.runBy to find its pods by"
	}
	return fmt.Sprintf("there is no %s %s to run its pods", g.RunBy.Kind.Kind, g.RunBy.Name)
}

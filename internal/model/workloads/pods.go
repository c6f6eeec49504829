package workloads

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// PodOf gives a pod that a workload's selector matches as step rules see it. It reports false if
// the pod is not the workload's.
func (w *Workload) PodOf(pod *corev1.Pod, now time.Time) (constraints.Pod, bool) {
	p := constraints.Pod{
		Name: pod.Name, Scheduled: pod.Spec.NodeName != "", Terminating: pod.DeletionTimestamp != nil,
		Unschedulable: slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		}),
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			p.Ready, p.Warming = true, w.MinReadySeconds > 0 && now.Sub(c.LastTransitionTime.Time) < time.Duration(w.MinReadySeconds)*time.Second
		}
	}
	if w.Kind != StatefulSet {
		// A pod that has ended, such as an evicted one, has been replaced and is only not cleared away.
		return p, pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && (w.Kind != Deployment || w.deploys(pod))
	}
	suffix, named := strings.CutPrefix(pod.Name, w.Name+"-")
	ordinal, err := strconv.ParseUint(suffix, 10, 31)
	owner := metav1.GetControllerOfNoCopy(pod)
	p.Index = int32(ordinal) - w.FirstOrdinal
	return p, named && err == nil && (owner == nil || owner.UID == w.UID)
}

// deploys reports whether a pod is of one of a Deployment's ReplicaSets. Those are named after it,
// cut short where the name would be too long, with the template's hash at the end.
func (w *Workload) deploys(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return false
	}
	name, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	return hashed && (name == w.Name || len(owner.Name) == content.DNS1123SubdomainMaxLength && strings.HasPrefix(w.Name, name))
}

// Adopting describes the earlier workload that has left the pods which w, once created, takes over. It gives nil if there are none.
func (w *Workload) Adopting(pods []corev1.Pod) *Workload {
	var lowest, above, n int32
	for i := range pods {
		// Another kind may have pods that match by chance, and no name or owner to tell them by.
		if pod, own := w.PodOf(&pods[i], time.Time{}); own && !pod.Terminating && (Builtin(w.Kind.GroupKind()) != nil || pods[i].Status.Phase == corev1.PodRunning) {
			if n++; n == 1 {
				above = pod.Index + 1
			}
			lowest, above = min(lowest, pod.Index), max(above, pod.Index+1)
		}
	}
	if n == 0 {
		return nil
	}
	earlier := &Workload{Replicas: n, Selector: w.Selector, Rollout: Rollout{MinReadySeconds: w.MinReadySeconds}}
	if w.Kind == StatefulSet {
		earlier.Replicas, earlier.FirstOrdinal = above-lowest, w.FirstOrdinal+lowest
	}
	return earlier
}

// Kept is how many of a StatefulSet's replicas stay when its count changes, and its first ordinal moves by shift.
func Kept(from, to, shift int32) int32 {
	return int32(max(min(int64(from), int64(to)+int64(shift))-max(int64(shift), 0), 0))
}

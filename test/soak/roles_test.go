//go:build soak

package soak

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

const (
	maxGroups = 3
	// maxCount is the most that anybody asks of one group.
	maxCount = 7
	maxPods  = maxCount + 2
)

// role is a role under test. Its groups are named after it, with -0, -1 and so on.
type role struct {
	name   string
	groups int
	// spec is what it has besides its workloads and its bounds.
	spec plimsoll.ScalingRoleSpec
	// listed makes its groups the entries of a Search, and withPods gives them pods.
	listed, withPods bool
	// released makes its first groups those of a Helm release.
	released bool
	// raft, if set, is what its pods run.
	raft *raft
	// disturb, if set, is what is done to it again and again besides requests.
	disturb func(*disturber)
	// hurried lets requests, and the next stop, race with the restoring.
	hurried bool

	// resuming holds new requests back, which would hide whether a count was restored.
	resuming atomic.Bool
	// lastDirect is each group's count after its latest direct write.
	lastDirect [maxGroups]atomic.Int32
	mu         sync.Mutex
	calls      []call
}

func allRoles() []*role {
	type spec = plimsoll.ScalingRoleSpec
	type rules = plimsoll.StepRules
	paced := spec{
		ScaleDown: &rules{MaxStep: new(int32(1)), Interval: &metav1.Duration{Duration: time.Second}},
		ScaleUp:   &rules{MaxStep: new(int32(2)), Interval: &metav1.Duration{Duration: time.Second}},
	}
	return []*role{
		{name: "steady", groups: 3},
		{name: "whole", groups: 3, spec: spec{ScalerMode: plimsoll.ScalerModePerRole}},
		{name: "edited", groups: 3, disturb: (*disturber).editBounds},
		{name: "listed", groups: 3, listed: true, disturb: (*disturber).editList},

		{name: "remade", groups: 3, disturb: (*disturber).recreate},
		{name: "remadeone", groups: 1, disturb: (*disturber).recreate},
		{name: "pair", groups: 2, disturb: (*disturber).recreate},

		{name: "halted", groups: 3, disturb: (*disturber).stop},
		{name: "haltedone", groups: 1, disturb: (*disturber).stop},
		{name: "hurried", groups: 1, disturb: (*disturber).stop, hurried: true},

		{name: "paced", groups: 2, spec: paced, disturb: (*disturber).confirmStep},
		{name: "pacedone", groups: 1, spec: paced},
		{name: "confirmed", groups: 3, disturb: (*disturber).confirmOrRemove, spec: spec{
			ScaleDown: &rules{Allow: plimsoll.AllowConfirmed}, Removal: plimsoll.RemovalConfirmed,
		}},
		{name: "settled", groups: 2, withPods: true, spec: spec{ScaleDown: &rules{WhenSettled: true}, ScaleUp: &rules{WhenSettled: true}}},
		{name: "quorum", groups: 2, withPods: true, disturb: (*disturber).confirmStep, spec: spec{ScaleDown: &rules{KeepReady: plimsoll.KeepReadyMajority}}},
		{name: "drained", groups: 1, withPods: true, spec: spec{ScaleDown: &rules{LeaveWhen: "pod.metadata.?annotations.?drained.orValue('') == 'true'"}}},
		{name: "raft", groups: 1, withPods: true, raft: &raft{}, spec: spec{
			Probe:     &plimsoll.Probe{Port: intstr.FromInt32(cluster.PodPort)},
			ScaleDown: &rules{KeepReady: plimsoll.KeepReadyMajority, Members: "answers.map(a, a.members).max()"},
		}},

		{name: "released", groups: releasedGroups + 1, released: true, disturb: (*disturber).release},
	}
}

func (r *role) group(g int) string { return fmt.Sprint(r.name, "-", g) }

// firstRequested is the first of the groups that get requests.
func (r *role) firstRequested() int {
	if r.released {
		return releasedGroups
	}
	return 0
}

func (r *role) perRole() bool { return r.spec.ScalerMode == plimsoll.ScalerModePerRole }

func (r *role) labels(g int) map[string]string {
	return map[string]string{"role": r.name, "group": r.group(g)}
}

var podSpec = corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "main", Image: "product", Ports: []corev1.ContainerPort{{ContainerPort: cluster.PodPort}}}}}

func (r *role) statefulSet(g int, replicas int32) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: r.group(g), Labels: r.labels(g)},
		Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: r.labels(g)},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: r.labels(g)}, Spec: *podSpec.DeepCopy()},
		},
	}
}

func (r *run) register(role *role) {
	object := &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role.name}, Spec: role.spec}
	object.Spec.Autoscaling = plimsoll.AutoscalingAllowed
	object.Spec.Bounds = plimsoll.Bounds{Floor: int32(2 * role.groups), HardLimit: new(int32(3*role.groups + 2))}
	object.Spec.Workloads.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"role": role.name}}
	if role.listed {
		object.Spec.Workloads = r.createSearch(role)
	}
	if role.released {
		r.check(r.helm(r.Context(), "install", role.name, chart).Err)
	} else if role.raft != nil {
		r.check(role.raft.serve(r.Context()))
	}
	for g := role.firstRequested(); g < role.groups; g++ {
		r.check(r.admin.Create(r.Context(), role.statefulSet(g, 3)))
	}
	r.check(r.admin.Create(r.Context(), object))
}

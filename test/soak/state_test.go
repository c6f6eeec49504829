//go:build soak

package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// state is all that etcd holds of a role.
type state struct {
	spec       *plimsoll.ScalingRoleSpec
	generation int64
	groups     [maxGroups]group
	rendered   rendered
}

type group struct {
	workload
	present, ready, drained ordinals
}

// workload is a StatefulSet, or an entry of a Search.
type workload struct {
	exists               bool
	count                int32
	revision, generation int64
	confirmation         string
	created              int64
	status               status
}

type status struct {
	observedGeneration int64
	pods, ready        int32
}

func (s state) sum() (sum int32) {
	for _, g := range s.groups {
		sum += g.count
	}
	return sum
}

// change is a write to a role or to one of its objects, with the state after it.
type change struct {
	state
	revision int64
	// It happened between these two times.
	after, before time.Time
	// fromBackup is set if it stands for all the writes that emptied the namespace and restored it.
	fromBackup bool
}

// read takes in an object as etcd has it. A deletion has no value.
func (c *change) read(resource string, names []string, value []byte) (err error) {
	number := func(i int) int { n, _ := strconv.Atoi(names[i]); return n }
	decode := func(into runtime.Object) (exists bool) {
		if len(value) > 0 {
			_, _, err = scheme.Codecs.UniversalDeserializer().Decode(value, nil, into)
		}
		return len(value) > 0 && err == nil
	}
	switch resource {
	case "scalingroles":
		var role plimsoll.ScalingRole
		if !decode(&role) || role.Generation != c.generation {
			c.spec, c.generation = &role.Spec, role.Generation
		}
	case "configmaps":
		var config corev1.ConfigMap
		if c.rendered = (rendered{}); decode(&config) {
			c.rendered.revision = config.Data["revision"]
			_, err = fmt.Sscan(config.Data["counts"], &c.rendered.counts[0], &c.rendered.counts[1])
		}
	case "searches":
		var object search
		if c.groups = [maxGroups]group{}; len(value) > 0 {
			err = json.Unmarshal(value, &object)
		}
		for g := range object.Spec.NodeSets {
			c.groups[g].workload = workload{exists: true, count: setOf(object.Spec.NodeSets, g).Count, revision: c.revision}
		}
	case "statefulsets":
		var sts appsv1.StatefulSet
		if c.groups[number(1)].workload = (workload{}); decode(&sts) {
			c.groups[number(1)].workload = workload{
				exists: true, count: *sts.Spec.Replicas, revision: c.revision, generation: sts.Generation, created: sts.CreationTimestamp.Unix(),
				confirmation: sts.Annotations[plimsoll.ConfirmScaleAnnotation],
				status:       status{sts.Status.ObservedGeneration, sts.Status.Replicas, sts.Status.ReadyReplicas},
			}
		}
	case "pods":
		var pod corev1.Pod
		g, i, exists := &c.groups[number(1)], int32(number(2)), decode(&pod)
		g.present, g.drained = g.present.with(i, exists), g.drained.with(i, pod.Annotations["drained"] == "true")
		g.ready = g.ready.with(i, pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}))
	}
	return err
}

//go:build soak

package soak

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ordinals is a set of a group's pods.
type ordinals uint32

// below is the set of the pods that a count keeps.
func below(count int32) ordinals { return 1<<count - 1 }

func (o ordinals) has(ordinal int32) bool { return o&(1<<ordinal) != 0 }

func (o ordinals) len() int32 { return int32(bits.OnesCount32(uint32(o))) }

func (o ordinals) with(ordinal int32, in bool) ordinals {
	if in {
		return o | 1<<ordinal
	}
	return o &^ (1 << ordinal)
}

// runPods plays the StatefulSet controller, the kubelet and a drainer for a group, and now and then
// makes a pod fail or vanish. It looks at etcd, so a write that fails is simply made again.
func (r *run) runPods(load context.Context, role *role, g int, random *rand.Rand) {
	patch := func(object client.Object, format string, args ...any) {
		_ = r.admin.Status().Patch(load, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
	}
	const setReady = `{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`
	for ; load.Err() == nil; time.Sleep(150 * time.Millisecond) {
		now := r.truth.now(role).groups[g]
		ready, present := now.ready.len(), now.present.len()
		if !role.withPods {
			// The status alone finishes a step up, which could otherwise always be undone.
			ready, present = now.count, now.count
		}
		if now.exists && now.status != (status{now.generation, present, ready}) {
			patch(role.statefulSet(g, 0), `{"status": {"observedGeneration": %d, "replicas": %d, "updatedReplicas": %[2]d, "readyReplicas": %d}}`, now.generation, present, ready)
		}
		for i := int32(0); role.withPods && i < maxCount+2; i++ {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(role.group(g), "-", i), Labels: role.labels(g)}, Spec: *podSpec.DeepCopy(),
			}
			switch luck := random.IntN(600); {
			case !now.present.has(i):
				if i < now.count && luck < 400 {
					_ = r.admin.Create(load, pod)
				}
			case i >= now.count && luck < 400, luck == 0:
				_ = r.admin.Delete(load, pod, client.GracePeriodSeconds(0))
			case !now.ready.has(i) && luck < 200:
				patch(pod, setReady, corev1.ConditionTrue)
			case luck < 5:
				patch(pod, setReady, corev1.ConditionFalse)
			case role.spec.ScaleDown.LeaveWhen != "" && !now.drained.has(i) && luck < 80:
				patch(pod, `{"metadata": {"annotations": {"drained": "true"}}}`)
			}
		}
	}
}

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

func (o ordinals) highest() int32 { return int32(bits.Len32(uint32(o))) - 1 }

func (r *role) pod(g int, ordinal int32) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(r.group(g), "-", ordinal), Labels: r.labels(g)}, Spec: *podSpec.DeepCopy(),
	}
}

func (r *run) patchStatus(ctx context.Context, object client.Object, format string, args ...any) error {
	return r.admin.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func (r *run) setReady(ctx context.Context, role *role, g int, ordinal int32, ready corev1.ConditionStatus) error {
	var runs string
	if p := role.raft; p != nil {
		if ready == corev1.ConditionTrue {
			p.change(1<<ordinal, 0)
		}
		runs = fmt.Sprintf(`"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}],`, p.addresses[ordinal])
	}
	return r.patchStatus(ctx, role.pod(g, ordinal), `{"status": {%s "conditions": [{"type": "Ready", "status": %q}]}}`, runs, ready)
}

// runPods plays the StatefulSet controller, the kubelet and a drainer for a group, and now and then
// makes a pod fail or vanish. It looks at etcd, so a write that fails is simply made again.
func (r *run) runPods(load context.Context, role *role, g int, random *rand.Rand) {
	for ; load.Err() == nil; time.Sleep(150 * time.Millisecond) {
		r.requesting.RLock()
		now := r.truth.now(role).groups[g]
		ready, present := now.ready.len(), now.present.len()
		if !role.withPods {
			// The status alone finishes a step up, which could otherwise always be undone.
			ready, present = now.count, now.count
		}
		if now.exists && now.status != (status{now.generation, present, ready}) {
			_ = r.patchStatus(load, role.statefulSet(g, 0),
				`{"status": {"observedGeneration": %d, "replicas": %d, "updatedReplicas": %[2]d, "readyReplicas": %d}}`, now.generation, present, ready)
		}
		for i := int32(0); role.withPods && i < maxPods; i++ {
			_ = r.runPod(load, role, g, i, now, random.IntN(600))
		}
		if role.raft != nil {
			r.removeMember(load, role, now, random)
		}
		r.requesting.RUnlock()
	}
}

func (r *run) runPod(ctx context.Context, role *role, g int, i int32, now group, luck int) error {
	switch {
	case !now.present.has(i) && i < now.count && luck < 400:
		return r.admin.Create(ctx, role.pod(g, i))
	case !now.present.has(i):
	case i >= now.count && luck < 400, luck == 0:
		return r.admin.Delete(ctx, role.pod(g, i), client.GracePeriodSeconds(0))
	case !now.ready.has(i) && luck < 200:
		return r.setReady(ctx, role, g, i, corev1.ConditionTrue)
	case luck < 5:
		return r.setReady(ctx, role, g, i, corev1.ConditionFalse)
	case role.spec.ScaleDown.LeaveWhen != "" && !now.drained.has(i) && luck < 80:
		return r.patchStatus(ctx, role.pod(g, i), `{"metadata": {"annotations": {"drained": "true"}}}`)
	}
	return nil
}

//go:build bench

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// pods makes ready pods for a StatefulSet.
func (r *rig) pods(sts *appsv1.StatefulSet, n int) {
	r.each(n, func(ctx context.Context, i int) error {
		pod := &corev1.Pod{Spec: *sts.Spec.Template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
			Namespace: sts.Namespace, Name: fmt.Sprint(sts.Name, "-", i), Labels: sts.Spec.Template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(sts, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))},
		}}
		pod.Spec.NodeName = "node"
		if err := r.admin.Create(ctx, pod); err != nil {
			return err
		}
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		return r.admin.Status().Update(ctx, pod)
	})
}

// stepDown goes 10, 9, 8, 7, and back up without timing that.
func (r *rig) stepDown(target scaleclient.Target) probe {
	return func() time.Duration {
		for {
			start, requested, answer := r.put(target, func(current int32) int32 { return 10 - (11-current)%4 })
			if answer.Err != nil || answer.Spec.Replicas != requested {
				r.Fatalf("asked for %d, got %d: %v %s", requested, answer.Spec.Replicas, answer.Err, answer.Warning)
			} else if requested < 10 {
				return time.Since(start)
			}
		}
	}
}

func BenchmarkSteps(b *testing.B) {
	r, ctx := start(b), b.Context()
	r.check(r.admin.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: registered, Name: "default"}}))
	for name, rules := range map[string]*plimsoll.StepRules{"free": nil, "paced": {MaxStep: new(int32(1))}, "ready": {KeepReady: plimsoll.KeepReadyFloor}} {
		sts, role := statefulSet(registered, name, name), scalingRole(registered, name)
		sts.Spec.Replicas, role.Spec.ScaleDown = new(int32(10)), rules
		r.check(r.admin.Create(ctx, sts))
		r.check(r.admin.Create(ctx, role))
		r.pods(sts, 10)
	}
	r.settle()
	down := func(name string) probe { return r.stepDown(r.hpa.Scaler(registered, name)) }
	m := medians(down("free"), down("paced"), down("ready"))
	ratio("a step down that reads 10 pods", m[2], m[1], 1.5, "one under maxStep")
	ratio("the same", m[2], m[0], noTarget, "one without step rules")

	before, crowd := r.memory(), smallStatefulSet(registered, "crowd", "crowd")
	r.check(r.admin.Create(ctx, crowd))
	r.pods(crowd, 1000)
	for range 20 {
		down("ready")()
	}
	report("memory with 1,000 more pods", r.memory()/before, 1.1, "x", fmt.Sprintf("%.0f MiB before", before))
}

// edit times a merge patch that has a new random number in it.
func (r *rig) edit(obj client.Object, format string) probe {
	return func() time.Duration {
		patch, start := fmt.Appendf(nil, format, rand.Uint32()), time.Now()
		r.check(r.admin.Patch(r.Context(), obj, client.RawPatch(types.MergePatchType, patch)))
		return time.Since(start)
	}
}

func BenchmarkCounts(b *testing.B) {
	r, ctx := start(b), b.Context()
	objects := map[string]client.Object{}
	for _, namespace := range []string{plain, registered} {
		obj := &unstructured.Unstructured{}
		r.check(obj.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "test.plimsoll.io/v1", "kind": "Search", "metadata": {"namespace": %q, "name": "logs"},
			"spec": {"nodeSets": [{"name": "hot", "count": 3}, {"name": "warm", "count": 3}]}}`, namespace)))
		r.check(r.admin.Create(ctx, obj))
		objects[namespace] = obj
	}
	role := scalingRole(registered, "logs")
	role.Spec.Workloads = plimsoll.Workloads{APIVersion: "test.plimsoll.io/v1", Kind: "Search", Name: "logs", Counts: &plimsoll.Counts{Path: ".spec.nodeSets[*].count", RunBy: "StatefulSet"}}
	r.check(r.admin.Create(ctx, statefulSet(registered, "logs-hot", "none")))
	r.check(r.admin.Create(ctx, role))
	r.settle()

	field, count := scaleclient.New(r.cluster.Admin).Field("test.plimsoll.io/v1", "searches", plain, "logs", "/spec/nodeSets/0/count"), int32(3)
	m := medians(func() time.Duration {
		start := time.Now()
		count = onward(count)
		r.check(field.Set(ctx, count).Err)
		return time.Since(start)
	}, r.change(r.hpa.Scaler(registered, "logs-hot")))
	ratio("a count in a resource, through a Scaler", m[1], m[0], 2.5, "a plain patch")

	const version = `{"spec": {"version": "%d"}}`
	m = medians(r.edit(objects[plain], version), r.edit(objects[registered], version))
	ratio("an update of the resource, of no count", m[1], m[0], 1.5, "plain")

	var images []probe
	for _, namespace := range []string{plain, registered} {
		web, _ := autoscaled(smallStatefulSet(namespace, "web", "none"))
		r.check(r.admin.Create(ctx, web))
		images = append(images, r.edit(web, `{"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "product:%d"}]}}}}`))
	}
	m = medians(images...)
	ratio("a new image, on an unregistered Deployment", m[1], m[0], noTarget, "plain")
}

// manyCounts makes a resource with n counts and its role. The result times edits that change so many of them.
func (r *rig) manyCounts(n int) (edits func(changed int) probe) {
	counts := make([]int32, n)
	spec := func(changed int) string {
		items := make([]string, n)
		for i := range items {
			if i < changed {
				counts[i] = onward(max(counts[i], 2))
			}
			items[i] = fmt.Sprintf(`{"name": "set-%d", "count": %d}`, i, counts[i])
		}
		return `"spec": {"nodeSets": [` + strings.Join(items, ", ") + `]}`
	}
	obj, role := &unstructured.Unstructured{}, scalingRole(registered, fmt.Sprint("counts-", n))
	r.check(obj.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "test.plimsoll.io/v1", "kind": "Search", "metadata": {"namespace": %q, "name": %q}, %s}`, registered, role.Name, spec(n))))
	r.check(r.admin.Create(r.Context(), obj))
	role.Spec.Workloads = plimsoll.Workloads{APIVersion: "test.plimsoll.io/v1", Kind: "Search", Name: role.Name, Counts: &plimsoll.Counts{Path: ".spec.nodeSets[*].count", RunBy: "StatefulSet"}}
	role.Spec.HardLimit = new(int32(10 * n))
	r.check(r.admin.Create(r.Context(), role))
	return func(changed int) probe {
		return func() time.Duration {
			patch, start := "{"+spec(changed)+"}", time.Now()
			r.check(r.admin.Patch(r.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
			return time.Since(start)
		}
	}
}

// BenchmarkManyCounts measures how an edit's time grows with the counts in its resource, up to their limit.
func BenchmarkManyCounts(b *testing.B) {
	r := start(b)
	few, many := r.manyCounts(50), r.manyCounts(500)
	r.settle()
	for _, c := range []struct {
		measure   string
		few, many probe
	}{{"an edit of one of 500 counts", few(1), many(1)}, {"an edit of all 500", few(50), many(500)}} {
		probes := []probe{c.few, c.many}
		rapid, paced := mediansOf(*rounds/5, 0, probes), mediansOf(*rounds/10, pace, probes)
		ratio(c.measure, rapid[1], rapid[0], 10, "50 counts")
		ratio("    paced", paced[1], paced[0], 10, "50 counts")
		r.profileOf("counts", c.many)
	}
}

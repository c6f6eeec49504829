//go:build bench

package bench

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// largeRole makes a namespace with one role of n groups, and returns the seconds until it is Ready.
// The role has a limit on the sum, so one group's count moves the limit of every other.
func (r *rig) largeRole(namespace string, n int) float64 {
	r.namespace(namespace)
	r.each(n, func(ctx context.Context, i int) error {
		return r.admin.Create(ctx, statefulSet(namespace, name(i), "large"))
	})
	r.settle()
	role := scalingRole(namespace, "large")
	role.Spec.HardLimit = new(int32(10 * n))
	role.Spec.GroupRules = []plimsoll.GroupRule{{Match: "workload.metadata.name != ''", Bounds: plimsoll.Bounds{Floor: 1}}}
	return r.createRoles(namespace, 1, func(int) *plimsoll.ScalingRole { return role })
}

// cpu gives the processor time that both replicas take while something is done, and how long that takes.
func (r *rig) cpu(do func()) (used, elapsed float64) {
	total := func() (seconds float64) {
		for _, replica := range r.cluster.Replicas {
			n, err := replica.Metric(r.Context(), "process_cpu_seconds_total", nil)
			r.check(err)
			seconds += n
		}
		return seconds
	}
	before, start := total(), time.Now()
	do()
	return total() - before, time.Since(start).Seconds()
}

// changeOne changes a group of a large role, and waits for all that follows from it.
func (r *rig) changeOne(namespace string) {
	_, requested, answer := r.put(r.hpa.Scaler(namespace, name(0)), onward)
	r.check(answer.Err)
	r.await("the role's status", func() bool {
		var role plimsoll.ScalingRole
		r.check(r.admin.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: "large"}, &role))
		return role.Status.Groups[0].Replicas == requested
	})
	r.settle()
}

// BenchmarkGroups measures how the work on one role grows with its groups.
func BenchmarkGroups(b *testing.B) {
	const tries, changes = 3, 6
	r, sizes := start(b), []int{30, 300}
	ready := make([][]float64, len(sizes))
	for try := range tries {
		for i, n := range sizes {
			ready[i] = append(ready[i], r.largeRole(fmt.Sprint("groups-", n, "-", try), n))
		}
	}
	slices.Sort(ready[0])
	slices.Sort(ready[1])
	small, large := ready[0][tries/2], ready[1][tries/2]
	report("time until Ready at 300 groups, against 30", large/small, 12, "x", fmt.Sprintf("%.2f s against %.2f s", large, small))

	// What the replicas use at rest would flatter the ratio.
	used, elapsed := r.cpu(func() { time.Sleep(20 * time.Second) })
	atRest, spent := used/elapsed, make([]float64, len(sizes))
	for range changes {
		for i, n := range sizes {
			used, elapsed := r.cpu(func() { r.changeOne(fmt.Sprint("groups-", n, "-0")) })
			spent[i] += (used - atRest*elapsed) * 1000 / changes
		}
	}
	ratio("CPU for one change at 300 groups, against 30", spent[1], spent[0], 10, "30 groups")

	sts := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "groups-300-0", Name: name(0)}}
	used, elapsed = r.cpu(func() {
		for i := range 100 {
			patch := fmt.Appendf(nil, `{"status": {"replicas": 3, "readyReplicas": %d}}`, i%3)
			r.check(r.admin.Status().Patch(b.Context(), sts, client.RawPatch(types.MergePatchType, patch)))
			time.Sleep(100 * time.Millisecond)
		}
	})
	report("10 status updates a second, at 300 groups", used/elapsed, 0.05, "CPUs", fmt.Sprintf("%.3f at rest", atRest))
}

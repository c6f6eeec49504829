//go:build bench

package bench

import (
	"context"
	"fmt"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

const burstSize = 300

// burst gives every StatefulSet of a namespace a count at once, and reports how many do not have it. Only client-go tries again.
func (r *rig) burst(measure, namespace string, replicas int32, target float64, subresource ...string) {
	apps := kubernetes.NewForConfigOrDie(r.cluster.User("person")).AppsV1()
	var mu sync.Mutex
	var writers sync.WaitGroup
	answers := map[int]int{}
	took := seconds(func() {
		for i := range burstSize {
			writers.Go(func() {
				patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
				var code int
				apps.RESTClient().Patch(types.MergePatchType).Namespace(namespace).Resource("statefulsets").Name(name(i)).SubResource(subresource...).
					Body(patch).Do(r.Context()).StatusCode(&code)
				mu.Lock()
				defer mu.Unlock()
				answers[code]++
			})
		}
		writers.Wait()
	})
	list, err := apps.StatefulSets(namespace).List(r.Context(), metav1.ListOptions{})
	r.check(err)
	var missing float64
	for _, sts := range list.Items {
		if *sts.Spec.Replicas != replicas {
			missing++
		}
	}
	report(measure, missing, target, "", fmt.Sprintf("in %.0f s, with the answers %v", took, answers))
}

// BenchmarkBurst writes every group of a role at once, beside a busy process.
func BenchmarkBurst(b *testing.B) {
	r := start(b)
	r.largeRole("burst", burstSize)
	r.each(burstSize, func(ctx context.Context, i int) error {
		return r.admin.Create(ctx, statefulSet(agreed, name(i), "none"))
	})
	r.installYes()
	r.check(cluster.KeepBusy(b.Context(), 1))
	r.burst("of 300 writes to /scale at once, not stored", "burst", 4, 0, "scale")
	r.burst("of 300 edits of 18 KiB at once, not stored", "burst", 5, 0)
	r.burst("its floor: a webhook that says yes", agreed, 5, noTarget)
	r.burst("of 300 more writes to /scale, not stored", "burst", 6, 0, "scale")
}

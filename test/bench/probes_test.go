//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/hostile"
)

// asking makes a role over pods that all answer in one way, and returns those.
func (r *rig) asking(name string, n int, probe *plimsoll.Probe, rules plimsoll.StepRules, handler http.HandlerFunc) []corev1.Pod {
	sts, role := statefulSet(registered, name, name), scalingRole(registered, name)
	sts.Spec.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: cluster.PodPort}}
	sts.Spec.Replicas, role.Spec.ScaleDown, role.Spec.Probe, role.Spec.Floor = new(int32(n)), &rules, probe, 1
	r.check(r.admin.Create(r.Context(), sts))
	r.check(r.admin.Create(r.Context(), role))
	r.pods(sts, n)
	var pods corev1.PodList
	list := func() { r.check(r.admin.List(r.Context(), &pods, client.MatchingLabels{"role": name})) }
	list()
	r.each(n, func(_ context.Context, i int) error { return r.cluster.Answer(r.Context(), &pods.Items[i], handler) })
	list()
	return pods.Items
}

func BenchmarkProbes(b *testing.B) {
	r := start(b)
	r.check(r.admin.Create(b.Context(), &corev1.ServiceAccount{ObjectMeta: scalingRole(registered, "default").ObjectMeta}))
	var page strings.Builder
	for i := 0; page.Len() < 200_000; i++ {
		fmt.Fprintf(&page, "product_request_duration_seconds_%d_bucket{method=\"Range\",service=\"product.KV\",le=\"%d\"} %d\n", i/15, i%15, i)
	}
	body := []byte(page.String() + "peers{id=\"a\"} 1\npeers{id=\"b\"} 1\n")
	metrics := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }
	port := intstr.FromInt32(cluster.PodPort)
	pods := r.asking("asks", 5, &plimsoll.Probe{Port: port, Format: plimsoll.ProbePrometheus},
		plimsoll.StepRules{KeepReady: plimsoll.KeepReadyMajority, Members: "answers.map(a, a.peers.map(s, s.value).sum()).max()"}, metrics)
	r.asking("reads", 5, nil, plimsoll.StepRules{KeepReady: plimsoll.KeepReadyMajority}, metrics)
	r.settle()

	down := func(name string) probe {
		target := r.hpa.Scaler(registered, name)
		return func() time.Duration {
			_, _, back := r.put(target, func(int32) int32 { return 5 })
			r.check(back.Err)
			start, _, answer := r.put(target, func(int32) int32 { return 4 })
			if answer.Err != nil || answer.Spec.Replicas != 4 {
				b.Fatal(answer.Err, answer.Warning)
			}
			return time.Since(start)
		}
	}
	fresh := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	m := medians(down("asks"), down("reads"), func() (slowest time.Duration) {
		for _, pod := range pods {
			start := time.Now()
			request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, fmt.Sprint("http://", pod.Status.PodIP, ":", cluster.PodPort), nil)
			response, err := fresh.Do(request)
			r.check(err)
			_, err = io.ReadAll(response.Body)
			r.check(err)
			r.check(response.Body.Close())
			slowest = max(slowest, time.Since(start))
		}
		return slowest
	})
	ratio("a step that asks 5 pods for 200 KB each", m[0], m[1]+m[2], 1.5, "one that reads pods, and the slowest GET")

	var longest time.Duration
	for i, name := range slices.Sorted(maps.Keys(hostile.Pods)) {
		role := fmt.Sprint("hostile-", i)
		r.asking(role, 100, &plimsoll.Probe{Port: port}, plimsoll.StepRules{OnlyIf: []plimsoll.Precondition{{Rule: "answers.all(a, a.well)"}}}, hostile.Pods[name].HandlerFunc)
		r.settle()
		for range 3 {
			start := time.Now()
			if answer := r.person.StatefulSet(registered, role).Set(b.Context(), 99); answer.Code != http.StatusForbidden {
				b.Fatalf("100 pods, of which each %s: %d %v", name, answer.Code, answer.Err)
			}
			longest = max(longest, time.Since(start))
		}
	}
	report("the slowest refusal over 100 hostile pods", longest.Seconds(), 2, "s", "the guard's time")
	report("a replica's memory at its peak", r.peakMemory(), 512, "MiB", "the chart's limit")
}

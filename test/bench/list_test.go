//go:build bench

package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// Each namespace has 100 groups, in roles of 10.
func listedGroup(i int) (namespace, role, name string) {
	return fmt.Sprintf("team-namespace-%03d", i/100), fmt.Sprint("role-", i/10), fmt.Sprintf("a-product-with-a-name-%05d", i)
}

// list adds groups until there are so many, and waits until every role is Guarded.
func (r *rig) list(from, to int) {
	r.each((to-from)/100, func(ctx context.Context, i int) error {
		namespace, _, _ := listedGroup(from + i*100)
		return r.admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	})
	r.each(to-from, func(ctx context.Context, i int) error {
		namespace, role, name := listedGroup(from + i)
		return r.admin.Create(ctx, smallStatefulSet(namespace, name, role))
	})
	r.each((to-from)/10, func(ctx context.Context, i int) error {
		namespace, name, _ := listedGroup(from + i*10)
		role := scalingRole(namespace, name)
		role.Spec.Autoscaling, role.Spec.Bounds = plimsoll.AutoscalingForbidden, plimsoll.Bounds{}
		role.Spec.GroupRules = []plimsoll.GroupRule{{Match: "true", Bounds: plimsoll.Bounds{Floor: 3, HardLimit: new(int32(100))}}}
		return r.admin.Create(ctx, role)
	})
	r.settle()
	r.await("Guarded", func() bool {
		var roles plimsoll.ScalingRoleList
		r.check(r.admin.List(r.Context(), &roles))
		return !slices.ContainsFunc(roles.Items, func(role plimsoll.ScalingRole) bool {
			if c := meta.FindStatusCondition(role.Status.Conditions, plimsoll.ConditionGuarded); c != nil && c.Reason == plimsoll.ReasonListFull {
				r.Fatal(c.Message)
			}
			return !meta.IsStatusConditionTrue(role.Status.Conditions, plimsoll.ConditionGuarded)
		})
	})
	r.settle()
}

// untilListed lowers a limit, and gives the time until kube-apiserver sends a write above it to the webhook that fails closed.
func (r *rig) untilListed(limit int32) time.Duration {
	target := r.person.StatefulSet(registered, "moving")
	target.Query = "dryRun=All"
	start := time.Now()
	r.check(r.admin.Patch(r.Context(), scalingRole(registered, "moving"), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"hardLimit": %d}}`, limit))))
	// The chart's webhook refuses the write meanwhile. Once the list has it, only the list's does.
	for time.Since(start) < time.Minute {
		answer := target.Set(r.Context(), limit+1)
		if answer.Code == http.StatusForbidden && strings.Contains(answer.Err.Error(), ".list.plimsoll.io") {
			return time.Since(start)
		}
		time.Sleep(20 * time.Millisecond)
	}
	r.Fatal("the new limit did not reach the list")
	return 0
}

// atRest gives the heap that kube-apiserver has in use after a collection, in MiB, and the processors that it then uses.
func (r *rig) atRest() (heap, cpus float64) {
	get := func(path string) []byte {
		page, err := r.cluster.Kube.Discovery().RESTClient().Get().RequestURI(path).DoRaw(r.Context())
		r.check(err)
		return page
	}
	r.settle()
	// The second collection frees what pools have held over the first.
	get("/debug/pprof/heap?gc=1")
	get("/debug/pprof/heap?gc=1")
	heap, err := cluster.Sum(get("/metrics"), "go_gc_heap_live_bytes", nil)
	r.check(err)
	const rest = 30 * time.Second
	time.Sleep(3 * time.Second)
	before := r.hostCPU()
	time.Sleep(rest)
	return heap / (1 << 20), (r.hostCPU() - before) / rest.Seconds()
}

// compareAtRest has the list emptied and filled again, and measures kube-apiserver each time.
func (r *rig) compareAtRest() {
	var heap, cpus [2]float64
	for i, whenDown := range []string{"Pass", "Hold"} {
		r.check(r.cluster.Install(r.Context(), "guard: {whenDown: "+whenDown+"}"))
		// kube-apiserver compiles a list when a write first meets it.
		r.settle()
		r.change(r.person.StatefulSet(registered, "guarded"))()
		heap[i], cpus[i] = r.atRest()
	}
	report("kube-apiserver's heap with that list", heap[1]/heap[0], 1.1, "x", fmt.Sprintf("%.0f MiB against %.0f with none", heap[1], heap[0]))
	report("its processor time at rest", cpus[1]/cpus[0], 1.1, "x", fmt.Sprintf("%.3f CPUs against %.3f", cpus[1], cpus[0]))
}

// BenchmarkList measures what the list of enforced groups costs, as it grows.
func BenchmarkList(b *testing.B) {
	r, ctx := start(b), b.Context()
	r.check(r.admin.Create(ctx, smallStatefulSet(plain, "one", "one")))
	for _, name := range []string{"guarded", "unregistered", "moving"} {
		r.check(r.admin.Create(ctx, smallStatefulSet(registered, name, name)))
		if name != "unregistered" {
			r.check(r.admin.Create(ctx, scalingRole(registered, name)))
		}
	}
	change := func(namespace, name string) probe { return r.change(r.person.StatefulSet(namespace, name)) }
	listed, limit := 0, int32(100)
	for _, groups := range []int{0, 1000, 10_000, 20_000} {
		r.list(listed, groups)
		listed = groups
		config, err := r.cluster.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, "plimsoll", metav1.GetOptions{})
		r.check(err)
		report(fmt.Sprintf("the configuration with %d more groups", groups), float64(config.Size())/1024, noTarget, "KiB", "")
		if groups == 10_000 {
			// The targets are a tenth above what these took before there was a list.
			r.compare("plain", r.change(r.hpa.StatefulSet(plain, "one")),
				row{"  a guarded direct write", change(registered, "guarded"), 2.49}, row{"  one to an unregistered workload", change(registered, "unregistered"), 1.56})
		}
		var longest time.Duration
		for range 5 {
			r.settle()
			limit--
			longest = max(longest, r.untilListed(limit))
		}
		target := float64(noTarget)
		if groups == 1000 {
			target = 2
		}
		report("  until a new bound is on the list", longest.Seconds(), target, "s", "the longest of 5")
	}
	r.compareAtRest()
	r.cluster.KillReplicas()
	r.each(200, func(ctx context.Context, i int) error {
		namespace, _, name := listedGroup(i * 100)
		group := r.person.StatefulSet(namespace, name)
		if bad, good := group.Set(ctx, 2), group.Set(ctx, 4); bad.Err == nil || good.Err != nil {
			return fmt.Errorf("with no replica, %s got %d below its floor and %d above", name, bad.Code, good.Code)
		}
		return nil
	})
}

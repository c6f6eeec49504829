//go:build bench

package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

const noisy = "noisy"

// costlyRoles would each take gigabytes or seconds, or make a request that cannot be sent.
func costlyRoles() (roles []*plimsoll.ScalingRole) {
	long := "'" + strings.Repeat("a", 800) + "'"
	slow := func(spec *plimsoll.ScalingRoleSpec) {
		spec.GroupRules = slices.Repeat([]plimsoll.GroupRule{{Match: "lists.range(24000).all(a, true)"}}, 5)
	}
	for i, edit := range []func(*plimsoll.ScalingRoleSpec){
		slow, slow, slow, slow,
		func(spec *plimsoll.ScalingRoleSpec) {
			spec.FloorExpression = fmt.Sprintf("size(%[1]s.replace('a', %[1]s).replace('a', %[1]s))", long)
		},
		func(spec *plimsoll.ScalingRoleSpec) { spec.Workloads.APIVersion = "../v1" },
		func(spec *plimsoll.ScalingRoleSpec) {
			spec.Workloads.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{
				{Key: "role", Operator: metav1.LabelSelectorOpIn, Values: slices.Repeat([]string{"costly"}, 50_000)},
			}
		},
	} {
		role := scalingRole(noisy, "costly")
		role.Name = fmt.Sprint("costly-", i)
		edit(&role.Spec)
		roles = append(roles, role)
	}
	return roles
}

// BenchmarkNeighbour has one namespace do its worst, and measures another.
func BenchmarkNeighbour(b *testing.B) {
	r, ctx := start(b), b.Context()
	r.namespace(noisy)
	r.each(100, func(ctx context.Context, i int) error {
		return r.admin.Create(ctx, smallStatefulSet(noisy, name(i), "busy"))
	})
	busy, victim := scalingRole(noisy, "busy"), scalingRole(registered, "one")
	busy.Spec.HardLimit = new(int32(1000))
	for _, obj := range []client.Object{busy, smallStatefulSet(noisy, "costly", "costly"), victim, smallStatefulSet(registered, "one", "one")} {
		r.check(r.admin.Create(ctx, obj))
	}
	r.settle()

	person, passed, tried := scaleclient.New(r.cluster.Admin), 0.0, 0
	breakFloor := func(namespace, name string) {
		target := person.StatefulSet(namespace, name)
		if target.Query, tried = "dryRun=All", tried+1; target.Set(ctx, 0).Err == nil {
			passed++
		}
	}
	emergency := func() (seconds float64) {
		r.check(r.admin.Get(ctx, client.ObjectKeyFromObject(victim), victim))
		var sts appsv1.StatefulSet
		r.check(r.admin.Get(ctx, client.ObjectKeyFromObject(victim), &sts))
		patch, want := client.MergeFrom(victim.DeepCopy()), *sts.Spec.Replicas+1
		victim.Spec.Emergency = &plimsoll.Emergency{Replicas: want}
		r.check(r.admin.Patch(ctx, victim, patch))
		start := time.Now()
		for ; *sts.Spec.Replicas < want; time.Sleep(10 * time.Millisecond) {
			r.check(r.admin.Get(ctx, client.ObjectKeyFromObject(victim), &sts))
		}
		return time.Since(start).Seconds()
	}
	var slowest, memory float64
	probe := func() {
		breakFloor(registered, "one")
		slowest, memory = max(slowest, emergency()), max(memory, r.memory())
	}

	// The guard would refuse these roles. It does not see Plimsoll's own user, so they get stored.
	plimsollItself := r.asPlimsoll()
	for range 3 {
		roles := costlyRoles()
		r.each(len(roles), func(ctx context.Context, i int) error { return plimsollItself.Create(ctx, roles[i]) })
		probe()
		breakFloor(noisy, "costly")
		r.each(len(roles), func(ctx context.Context, i int) error { return plimsollItself.Delete(ctx, roles[i]) })
		probe()
	}
	report("an emergency beside costly roles, at worst", slowest, 1, "s", "")

	flood, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	for i := range 300 {
		clients.Go(func() {
			for n := int32(3); flood.Err() == nil; n = onward(n) {
				person.Scaler(noisy, name(i%100)).Set(flood, n)
			}
		})
	}
	slowest = 0
	for range 11 {
		probe()
	}
	stop()
	clients.Wait()
	report("an emergency beside 300 writers, at worst", slowest, 1, "s", "")
	report("writes below a floor that passed", passed, 0, "", fmt.Sprint("of ", tried))
	report("memory at its highest", memory, 256, "MiB", "")
}

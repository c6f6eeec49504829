//go:build bench

package bench

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var teams = flag.Int("teams", 200, "How many namespaces of 100 workloads BenchmarkEverywhere covers.")

func team(i int) string { return fmt.Sprintf("team-namespace-%03d", i) }

// settleTeams gives each team 50 StatefulSets with a volume, and 50 Deployments with an HPA.
func (r *rig) settleTeams() {
	for i := range *teams {
		r.namespace(team(i))
	}
	r.each(*teams*100, func(ctx context.Context, i int) error {
		sts := statefulSet(team(i/100), name(i), name(i))
		if i%2 == 1 {
			web, hpa := autoscaled(sts)
			if err := r.admin.Create(ctx, web); err != nil {
				return err
			}
			return r.admin.Create(ctx, hpa)
		}
		sts.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}},
		}}}
		return r.admin.Create(ctx, sts)
	})
	r.settle()
}

func seconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds()
}

// createPlain times the creation of n ConfigMaps that each hold a role.
func (r *rig) createPlain(n int, role *plimsoll.ScalingRole) float64 {
	text, err := json.Marshal(role.Spec)
	r.check(err)
	return seconds(func() {
		r.each(n, func(ctx context.Context, i int) error {
			return r.admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: plain, Name: name(i)}, Data: map[string]string{"role": string(text)}})
		})
	})
}

// createByHand times the least that n Ready roles take: a creation and a write of the status for each, while no replica runs.
func (r *rig) createByHand(n int, role *plimsoll.ScalingRole) float64 {
	itself := r.asPlimsoll()
	return seconds(func() {
		r.each(n, func(ctx context.Context, i int) error {
			copied := &plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: plain, Name: name(i), Annotations: role.Annotations}, Spec: *role.Spec.DeepCopy()}
			if err := itself.Create(ctx, copied); err != nil {
				return err
			}
			copied.Status = *role.Status.DeepCopy()
			return itself.Status().Update(ctx, copied)
		})
	})
}

// listWorkloads times one list of the StatefulSets beside one of the Deployments.
func (r *rig) listWorkloads() float64 {
	return seconds(func() {
		var lists errgroup.Group
		lists.Go(func() error { return r.admin.List(r.Context(), &appsv1.StatefulSetList{}) })
		lists.Go(func() error { return r.admin.List(r.Context(), &appsv1.DeploymentList{}) })
		r.check(lists.Wait())
	})
}

// BenchmarkEverywhere enforces the two general entries in half of a large cluster, and then in all of it.
func BenchmarkEverywhere(b *testing.B) {
	r, ctx, all := start(b), b.Context(), *teams*100
	r.settleTeams()
	for i := range *teams / 2 {
		r.cover(team(i))
	}
	switched := r.awaitReady("", all/2, func() { r.check(r.cluster.Install(ctx, generalEntries)) })
	var role plimsoll.ScalingRole
	r.check(r.admin.Get(ctx, client.ObjectKey{Namespace: team(0), Name: name(0) + "-any-stateful"}, &role))
	created := r.createPlain(all/2, &role)
	report(fmt.Sprintf("until %d roles are Ready", all/2), switched/created, 4, "x", fmt.Sprintf("%.0f s against %.1f s for ConfigMaps", switched, created))

	r.awaitReady("", all, func() {
		for i := *teams / 2; i < *teams; i++ {
			r.cover(team(i))
		}
	})
	r.reportPeak(fmt.Sprintf("peak memory with %d workloads", all), 384)
	r.profile("everywhere", "heap?gc=1")

	before := r.calls(writes...)
	for _, replica := range r.cluster.Replicas {
		listed := r.listWorkloads()
		replica.Stop()
		started := seconds(func() { r.check(replica.Start(ctx)) })
		report("until a new replica is ready", started/listed, 3, "x", fmt.Sprintf("%.1f s against %.1f s for a list", started, listed))
		// The other may have become the leader, which looks at every role.
		r.await("the replicas to rest", func() bool {
			used, elapsed := r.cpu(func() { time.Sleep(3 * time.Second) })
			return used/elapsed < 0.1
		})
	}
	r.reportPeak("the same, of replicas that start with them", 384)
	report("writes in the restart", r.calls(writes...)-before, 0, "", "")
	r.profile("restarted", "heap?gc=1")

	r.cluster.KillReplicas()
	byHand := r.createByHand(all/20, &role) * 10
	report("the floor of switching on: two writes a role", byHand/created, noTarget, "x", fmt.Sprintf("%.0f s, going by a tenth as many", byHand))
}

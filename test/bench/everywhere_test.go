//go:build bench

package bench

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/cache"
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

// listWorkloads times one list of the StatefulSets and one of the Deployments, both at once.
func (r *rig) listWorkloads() float64 {
	return seconds(func() {
		var lists errgroup.Group
		for _, kind := range []client.ObjectList{&appsv1.StatefulSetList{}, &appsv1.DeploymentList{}} {
			lists.Go(func() error { return r.admin.List(r.Context(), kind) })
		}
		r.check(lists.Wait())
	})
}

// fillInformers times the least that a new replica takes: client-go's informers on the four large kinds, which keep only names.
func (r *rig) fillInformers() float64 {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	informers, err := cache.New(r.cluster.Admin, cache.Options{DefaultTransform: func(obj any) (any, error) {
		meta := obj.(metav1.Object)
		return &metav1.ObjectMeta{Namespace: meta.GetNamespace(), Name: meta.GetName(), ResourceVersion: meta.GetResourceVersion()}, nil
	}})
	r.check(err)
	for _, kind := range []client.Object{&appsv1.StatefulSet{}, &appsv1.Deployment{}, &plimsoll.ScalingRole{}, &autoscalingv2.HorizontalPodAutoscaler{}} {
		_, err := informers.GetInformer(ctx, kind)
		r.check(err)
	}
	var running errgroup.Group
	took := seconds(func() {
		running.Go(func() error { return informers.Start(ctx) })
		informers.WaitForCacheSync(ctx)
	})
	stop()
	r.check(running.Wait())
	return took
}

func (r *rig) awaitRest() {
	r.await("the replicas to rest", func() bool {
		used, elapsed := r.cpu(func() { time.Sleep(3 * time.Second) })
		return used/elapsed < 0.1
	})
}

// restart times the start of a new follower. Then it has that take over, since a new leader looks at every role.
func (r *rig) restart() {
	leader, err := r.cluster.Leader(r.Context())
	r.check(err)
	follower := r.cluster.Replicas[1-slices.Index(r.cluster.Replicas, leader)]
	r.awaitRest()
	follower.Stop()
	listed, needed := r.listWorkloads(), r.fillInformers()
	started := seconds(func() { r.check(follower.Start(r.Context())) })
	report("until a new replica is ready", started/listed, 3, "x", fmt.Sprintf("%.1f s against %.1f s for a list", started, listed))
	report("its floor: informers that keep only names", needed/listed, noTarget, "x", fmt.Sprintf("%.1f s", needed))
	leader.Stop()
	r.check(leader.Start(r.Context()))
	r.awaitRest()
}

// BenchmarkEverywhere enforces the two general entries in half of a large cluster, and then in all of it.
func BenchmarkEverywhere(b *testing.B) {
	r, ctx, all := start(b), b.Context(), *teams*100
	r.settleTeams()
	for i := range *teams / 2 {
		r.cover(team(i))
	}
	var switched float64
	written, host := r.calls(writes...), r.hostCPU()
	own, _ := r.cpu(func() { switched = r.awaitReady("", all/2, func() { r.check(r.cluster.Install(ctx, generalEntries)) }) })
	fmt.Printf("Switching on took %.0f writes. kube-apiserver worked for %.0f s, and the replicas for %.0f s.\n", r.calls(writes...)-written, r.hostCPU()-host, own)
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

	written = r.calls(writes...)
	r.restart()
	r.reportPeak("the same, of replicas that start with them", 384)
	report("writes in the restart", r.calls(writes...)-written, 0, "", "")
	r.profile("restarted", "heap?gc=1")

	r.cluster.KillReplicas()
	byHand := r.createByHand(all/20, &role) * 10
	report("the floor of switching on: two writes a role", byHand/created, noTarget, "x", fmt.Sprintf("%.0f s, going by a tenth as many", byHand))
}

//go:build soak

// Package soak drives requests through two replicas while things break, and then checks what
// the clients were told against what etcd stored.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

var (
	seed     = flag.Uint64("seed", 1, "seeds the choice of requests, edits and faults")
	requests = flag.Int64("requests", 100_000, "how many requests must be answered")
	faults   = flag.Int("faults", 200, "how many faults to spread over them")
)

const namespace = "default"

// run is one soak.
type run struct {
	*testing.T
	cluster *cluster.Cluster
	admin   client.WithWatch
	// direct is the admin too.
	direct scaleclient.Client
	roles  []*role
	truth  *truth
	// outages are the times at which the guard may not have answered.
	outages []outage
	watched *watched
	// Each disturbance holds disturbing for reading, and each other write holds requesting. A fault can so wait for a calm.
	disturbing, requesting sync.RWMutex
	// answered counts the requests that got a verdict, and failed those that did not. repeated counts
	// those by which an autoscaler asked again for what it had been refused.
	answered, failed, repeated atomic.Int64
}

func (r *run) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func random(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

// persist repeats a step until it succeeds, since any step may meet a fault.
func persist(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(3 * time.Minute)
	for {
		if err := step(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestSoak(t *testing.T) {
	r := start(t, allRoles())
	before := r.goroutines()
	r.watchScalers()
	stop := r.load()
	defer stop()
	made := r.injectFaults(random(0))
	stop()

	// The histories come first, so that a later check that gives up cannot cost their verdict.
	converged := r.converge()
	all := tally{}
	for _, role := range r.roles {
		violations, seen := r.judge(role)
		for _, v := range violations[:min(len(violations), 3)] {
			t.Errorf("role %s, one of %d violations: %s", role.name, len(violations), v)
		}
		if t.Logf("%-10s %v", role.name, seen); seen[stepsUp] == 0 || seen[stepsDown] == 0 || seen[refusals] == 0 {
			t.Errorf("role %s has not both moved and refused to", role.name)
		}
		for what, n := range seen {
			all[what] += n
		}
	}
	t.Logf("seed %d: %d requests answered, %d failed, %d were repeats; faults %v; checked %v", *seed, r.answered.Load(), r.failed.Load(), r.repeated.Load(), made, all)
	for _, what := range []string{directWrites, edits, deletions, restores, confirmations, upgrades, rollbacks, refusedReleases, quorumsKept, backups} {
		if all[what] == 0 {
			t.Errorf("the run was too short to show %s", what)
		}
	}
	for _, allowed := range allowances {
		t.Logf("%d times, %s", all[allowed], allowed)
	}
	r.check(converged)
	r.awaitWatch()
	r.endWatch()
	t.Logf("goroutines went from %v to %v", before, r.goroutines())
	r.check(persist(t.Context(), func() error {
		// Connections and timers come and go. A leak per request would be far above this.
		if after := r.goroutines(); after[0] > before[0]+30 || after[1] > before[1]+30 {
			return fmt.Errorf("the follower and the leader began with %v goroutines, and have %v", before, after)
		}
		return nil
	}))
}

// load starts the requests and all else that is done to the roles. Its result ends that, and waits.
func (r *run) load() (stop func()) {
	load, cancel := context.WithCancel(r.Context())
	var busy sync.WaitGroup
	for i, c := range r.callers() {
		busy.Go(func() { r.request(load, c, random(1+i)) })
	}
	for i, role := range r.roles {
		if role.disturb != nil {
			busy.Go(func() { r.disturb(load, role, random(100+i)) })
		}
		if role.listed {
			busy.Go(func() { r.operate(load, role) })
		}
		for g := range role.groups {
			if role.spec.ScaleDown != nil {
				busy.Go(func() { r.runPods(load, role, g, random(200+i*maxGroups+g)) })
			}
		}
	}
	return func() { cancel(); busy.Wait() }
}

func start(t *testing.T, roles []*role, values ...string) *run {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	r := &run{T: t, roles: roles}
	builder := runtime.NewSchemeBuilder(plimsoll.AddToScheme, autoscaling.AddToScheme, records.AddToScheme, ledger.AddToScheme)
	r.check(builder.AddToScheme(scheme.Scheme))
	dir, err := os.MkdirTemp("", "plimsoll-soak-")
	r.check(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("The cluster's logs are in", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	r.cluster, err = cluster.Start(t.Context(), cluster.Options{
		Dir: dir, NoControllers: true, Intercept: true, CRDs: cluster.SearchCRD,
		Values: append(values, "extraArgs: [--leader-elect-lease-duration=6s]", cluster.SearchValues),
	})
	r.check(err)
	t.Cleanup(r.cluster.Stop)
	r.admin, err = client.NewWithWatch(r.cluster.Admin, client.Options{})
	r.check(err)
	for _, right := range []string{"plimsoll:view", "plimsoll:edit"} {
		_, err := r.cluster.Run(t.Context(), "", "kubectl", "create", "clusterrolebinding", "editor-"+right, "--clusterrole="+right, "--user=editor")
		r.check(err)
	}
	// Pods need it, and there is no controller to make it.
	r.check(r.admin.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}))
	r.direct, r.truth = scaleclient.New(r.cluster.Admin), r.record()
	for _, role := range roles {
		r.register(role)
	}
	r.check(r.converge())
	return r
}

// goroutines gives the follower's count and then the leader's, which runs the controllers too.
func (r *run) goroutines() (counts []int) {
	for _, replica := range r.cluster.Replicas {
		n, err := replica.Metric(r.Context(), "go_goroutines", nil)
		r.check(err)
		counts = append(counts, int(n))
	}
	slices.Sort(counts)
	return counts
}

// converge waits until every status tells the truth, nothing is reserved or due to be
// restored, and nothing has been written for a while.
func (r *run) converge() error {
	ctx := r.Context()
	return persist(ctx, func() error {
		if err := r.cluster.StartReplicas(ctx); err != nil {
			return err
		}
		for _, role := range r.roles {
			if err := r.settled(role); err != nil {
				return fmt.Errorf("role %s: %w", role.name, err)
			}
		}
		return r.truth.quietFor(5 * time.Second)
	})
}

func (r *run) settled(role *role) error {
	var object plimsoll.ScalingRole
	var stored ledger.Ledger
	key := client.ObjectKey{Namespace: namespace, Name: role.name}
	if err := r.admin.Get(r.Context(), key, &object); err != nil {
		return err
	} else if err := r.admin.Get(r.Context(), key, &stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	status := object.Status
	if status.ObservedGeneration != object.Generation || !meta.IsStatusConditionTrue(status.Conditions, plimsoll.ConditionReady) ||
		!meta.IsStatusConditionTrue(status.Conditions, plimsoll.ConditionGuarded) ||
		len(status.Groups) != role.groups || len(stored.Earlier) > 0 {
		return fmt.Errorf("its status is %+v, and its earlier counts are %v", status, stored.Earlier)
	}
	for g := range role.groups {
		// A list's entries are in the list's order.
		i := slices.IndexFunc(status.Groups, func(group plimsoll.GroupStatus) bool { return group.Name == role.group(g) })
		if i < 0 {
			return fmt.Errorf("its status lacks %s", role.group(g))
		}
		group, held := status.Groups[i], r.truth.now(role).groups[g]
		var scaler autoscaling.Scaler
		if err := r.admin.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: group.Scaler}, &scaler); err != nil {
			return err
		}
		shown := int64(held.count)
		if role.perRole() {
			shown = status.Replicas
		}
		if group.Replicas != held.count || int64(scaler.Status.DesiredReplicas) != shown {
			return fmt.Errorf("%s holds %d, but the role shows %d and the Scaler %d", group.Name, held.count, group.Replicas, scaler.Status.DesiredReplicas)
		}
		if entry := stored.Version(group.Name); entry != nil && len(entry.Reserved) > 0 && entry.ResourceVersion == fmt.Sprint(held.revision) {
			return fmt.Errorf("%s has the open reservations %v", group.Name, entry.Reserved)
		}
		for _, d := range stored.Direct {
			if _, changes := d.Counts[group.Name]; changes && d.ResourceVersion == fmt.Sprint(held.revision) {
				return fmt.Errorf("%s has the open reservation %v", group.Name, d)
			}
		}
	}
	return nil
}

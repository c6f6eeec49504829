package scale_test

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/controller"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

// The simulation runs two replicas on a cluster in memory, in a testing/synctest bubble, where time passes
// only while every goroutine waits. Each call takes a random time, so a seed picks an interleaving. Every
// cache is behind by a time of its own, which the replica cannot know. Watches also break, which it does know.

const (
	// maxLag is how far a working watch may be behind.
	maxLag = 100 * time.Millisecond
	// podLag is how long pods take to follow a count.
	podLag = time.Minute
)

type sim struct {
	*memory.Cluster
	seed uint64
	// faults is the chance that a call is lost, loses its answer, or is the caller's last.
	faults float64

	mu       sync.Mutex
	actors   uint64
	replicas [2]*replica
	running  sync.WaitGroup
}

type replica struct {
	*memory.Replica
	mover *controller.Mover
}

// skewed is the clock of a replica, which is off by some time.
type skewed struct {
	clock.RealClock
	by time.Duration
}

func (c skewed) Now() time.Time { return time.Now().Add(c.by) }

// groups holds a StatefulSet of each name, since making one takes longer than a call.
var groups = map[string]*workloads.Workload{}

func init() {
	for _, name := range strings.Split("abcde", "") {
		groups[name] = memory.StatefulSet(name, 0)
	}
}

var running, halting = memory.Product("halting: false"), memory.Product("halting: true")

func newSim(seed uint64, spoil func(*ledger.Ledger), faults float64, spec plimsoll.ScalingRoleSpec, counts ...int32) *sim {
	s := &sim{Cluster: memory.New(clock.RealClock{}), seed: seed, faults: faults}
	s.Call, s.Spoil = call, spoil
	s.Put(&plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: memory.Namespace, Name: "r"}, Spec: spec})
	s.Put(running.DeepCopy())
	for i, n := range counts {
		name := string(rune('a' + i))
		s.Put(groups[name].Written(n, ""))
		s.Put(&records.ScalerRecord{
			ObjectMeta: metav1.ObjectMeta{Namespace: memory.Namespace, Name: name}, Roles: []string{"r"},
			TargetRefs: []autoscaling.TargetReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: name, UID: s.Now().Workloads[name].UID}},
		})
	}
	s.Pods = func(w *workloads.Workload) []corev1.Pod {
		time.Sleep(time.Millisecond + time.Duration(w.Name[0]))
		earlier := cmp.Or(s.AsOf(time.Now().Add(-podLag)).Workloads[w.Name], &workloads.Workload{})
		return memory.Pods(w.Name, strings.Repeat(".", int(earlier.Replicas)))
	}
	time.Sleep(time.Hour)
	s.restart(0)
	s.restart(1)
	return s
}

func sum(w *memory.World) (sum int32) {
	for _, n := range w.Counts() {
		sum += n
	}
	return sum
}

func (s *sim) edit(change func(*plimsoll.ScalingRoleSpec)) {
	role := s.Now().Roles["r"].DeepCopy()
	change(&role.Spec)
	s.Put(role)
}

// restart replaces a replica by one that remembers nothing.
func (s *sim) restart(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.actors++
	r, random := s.Start(), rand.New(rand.NewPCG(s.seed, s.actors))
	jitter := random.Float64()
	r.Writer.Jitter = func() float64 { return jitter }
	r.Lookups.Clock = skewed{by: time.Duration(random.Int64N(int64(6*time.Second))) - 3*time.Second}
	r.Lookups.Together = func(reads []func()) {
		for i := range reads {
			reads[(i+int(s.seed%3))%len(reads)]()
		}
	}
	r.Cache.Objects()
	r.Cache.Lag = func() time.Duration { return time.Duration(random.Int64N(int64(maxLag))) }
	s.replicas[i] = &replica{r, controller.NewMover(r.Inventory, r.Lookups, r.Writer, r.Contests, s)}
}

// actor is one client.
type actor struct {
	*rand.Rand
	sim  *sim
	name string
	// crashed is set once its replica has died under the current request.
	crashed bool
}

type actorKey struct{}

// start runs an actor in the background.
func (s *sim) start(name string, act func(a *actor)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.actors++
	a := &actor{Rand: rand.New(rand.NewPCG(s.seed, s.actors)), sim: s, name: name}
	s.running.Go(func() {
		a.sleep(time.Millisecond)
		act(a)
	})
}

func (a *actor) sleep(most time.Duration) { time.Sleep(1 + time.Duration(a.Int64N(int64(most)))) }

// request begins a request at one of the replicas.
func (a *actor) request(i int) (context.Context, *replica) {
	a.crashed = false
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	return context.WithValue(klog.NewContext(context.Background(), klog.Logger{}), actorKey{}, a), a.sim.replicas[i]
}

var errLost = errors.New("the connection was lost")

// call takes time to reach the cluster and to come back, and may meet a fault on either way.
func call(ctx context.Context, do func() error) error {
	a := ctx.Value(actorKey{}).(*actor)
	a.crashed = a.crashed || a.Float64() < a.sim.faults
	if a.crashed {
		return errLost
	}
	a.sleep(4 * time.Millisecond)
	if a.Float64() < a.sim.faults {
		// The replica pauses, for long enough to have its reservation released.
		a.sleep(4 * time.Second)
	}
	err := do()
	a.sleep(4 * time.Millisecond)
	if a.Float64() < a.sim.faults {
		return errLost
	}
	return err
}

// viaScaler asks a group's Scaler for a count, and reports whether that was granted.
func (a *actor) viaScaler(group string, replicas int32) bool {
	ctx, r := a.request(a.IntN(2))
	granted, err := r.Scale(ctx, a.name, group, replicas)
	return err == nil && granted == replicas
}

// directly does what kube-apiserver does with a write: it asks the guard about the version that is
// stored, and asks again if that has moved by the time it would write. A later webhook may be slow,
// or deny it. The result is whether the write was made.
func (a *actor) directly(group string, replicas int32) bool {
	for deadline := time.Now().Add(34 * time.Second); ; {
		before, after := a.sim.Now().Workloads[group], groups[group].Written(replicas, "")
		if before != nil {
			after = before.Written(replicas, "")
		}
		if before == nil || before.Replicas != replicas {
			ctx, r := a.request(a.IntN(2))
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			verdict, err := r.Admit(ctx, bounds.Write{Before: before, After: after})
			cancel()
			if err != nil || verdict.Action == bounds.Deny {
				return false
			}
		}
		a.sleep(4 * time.Millisecond)
		if a.Float64() < a.sim.faults {
			a.sleep(40 * time.Second)
		}
		if time.Now().After(deadline) || a.Float64() < a.sim.faults {
			return false
		} else if a.sim.Replace(a.name, before, after) == nil {
			return true
		}
	}
}

// lead runs the moves controller until done is closed. A leader that crashes is replaced.
func (s *sim) lead(done <-chan struct{}) {
	s.start("leader", func(a *actor) {
		for seen := (*memory.World)(nil); ; {
			latest := s.Now()
			ctx, r := a.request(0)
			wait, err := r.mover.Reconcile(ctx, types.NamespacedName{Namespace: memory.Namespace, Name: "r"})
			if a.crashed {
				s.restart(0)
			}
			// A real one is woken by each change, once its cache shows it.
			if err != nil || latest != seen || time.Since(latest.At) < maxLag {
				wait = time.Millisecond + time.Duration(a.Int64N(int64(maxLag)))
			}
			seen = latest
			select {
			case <-done:
				return
			case <-time.After(bounds.Sooner(wait, 3*time.Second) + time.Duration(a.Int64N(1000))):
			}
		}
	})
}

// breakWatch has one watch of one replica hear nothing for a while, in half of the histories.
func (s *sim) breakWatch(done <-chan struct{}) {
	s.start("network", func(a *actor) {
		if a.IntN(2) == 0 {
			return
		}
		a.sleep(20 * time.Millisecond)
		_, r := a.request(a.IntN(2))
		watch := memory.Watch(a.IntN(4))
		r.Cache.Break(watch, true)
		select {
		case <-done:
		case <-time.After(time.Duration(a.Int64N(int64(20 * time.Second)))):
		}
		r.Cache.Break(watch, false)
	})
}

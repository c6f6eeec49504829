//go:build soak

package soak

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// truth is what etcd stored, in order. A watch on kube-apiserver would not do: it has a gap
// at every restart.
type truth struct {
	roles map[string]*role
	mu    sync.Mutex
	// changes holds the history of each role.
	changes map[*role][]change
	// records holds the revisions at which a Scaler's record changed.
	records []int64
	// ticks say that etcd had not passed a revision at a time.
	ticks []tick
	last  time.Time
}

type tick struct {
	revision int64
	at       time.Time
}

// state is all that etcd holds of a role.
type state struct {
	spec       *plimsoll.ScalingRoleSpec
	generation int64
	groups     [maxGroups]group
}

type group struct {
	workload
	present, ready, drained ordinals
}

// workload is a StatefulSet, or an entry of a Search.
type workload struct {
	exists               bool
	count                int32
	revision, generation int64
	confirmation         string
	created              int64
	status               status
}

type status struct {
	observedGeneration int64
	pods, ready        int32
}

func (s state) sum() (sum int32) {
	for _, g := range s.groups {
		sum += g.count
	}
	return sum
}

// change is a write to a role or to one of its objects, with the state after it.
type change struct {
	state
	revision int64
	// It happened between these two times.
	after, before time.Time
}

func (r *run) record() *truth {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{r.cluster.EtcdURL}, Logger: zap.NewNop()})
	r.check(err)
	t, ctx := &truth{roles: map[string]*role{}, changes: map[*role][]change{}}, r.Context()
	for _, role := range r.roles {
		t.roles[role.name] = role
	}
	var running sync.WaitGroup
	r.Cleanup(func() { running.Wait(); etcd.Close() })
	clock := func() {
		at := time.Now()
		if now, err := etcd.Get(ctx, "none"); err == nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.ticks = append(t.ticks, tick{now.Header.Revision, at})
		}
	}
	clock()
	events := etcd.Watch(ctx, "/registry/", clientv3.WithPrefix(), clientv3.WithRev(t.ticks[0].revision+1))
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
			clock()
		}
	})
	running.Go(func() {
		for batch := range events {
			err := batch.Err()
			for _, event := range batch.Events {
				err = cmp.Or(err, t.add(event))
			}
			if err != nil && ctx.Err() == nil {
				r.Error("reading etcd:", err)
			}
		}
	})
	return t
}

func (t *truth) add(event *clientv3.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	dir, name := path.Split(string(event.Kv.Key))
	resource := path.Base(path.Dir(path.Clean(dir)))
	switch resource {
	case "scalerrecords":
		t.records = append(t.records, event.Kv.ModRevision)
	case "ledgers":
	case "scalingroles", "statefulsets", "searches", "pods":
		// The name is the role's, then the group's number, then the pod's.
		names := strings.Split(name, "-")
		role := t.roles[names[0]]
		if role.listed && resource == "statefulsets" {
			break
		}
		was := t.latest(role)
		c := change{state: was, revision: event.Kv.ModRevision, before: time.Now()}
		i, _ := slices.BinarySearchFunc(t.ticks, c.revision, func(t tick, revision int64) int { return cmp.Compare(t.revision, revision) })
		c.after = t.ticks[i-1].at
		if err := c.read(resource, names, event.Kv.Value); err != nil {
			return fmt.Errorf("%s: %w", event.Kv.Key, err)
		} else if c.state != was {
			t.changes[role] = append(t.changes[role], c)
		}
	default:
		return nil
	}
	t.last = time.Now()
	return nil
}

// read takes in an object as etcd has it. A deletion has no value.
func (c *change) read(resource string, names []string, value []byte) (err error) {
	number := func(i int) int { n, _ := strconv.Atoi(names[i]); return n }
	decode := func(into runtime.Object) (exists bool) {
		if len(value) > 0 {
			_, _, err = scheme.Codecs.UniversalDeserializer().Decode(value, nil, into)
		}
		return len(value) > 0 && err == nil
	}
	switch resource {
	case "scalingroles":
		var role plimsoll.ScalingRole
		if decode(&role) && role.Generation != c.generation {
			c.spec, c.generation = &role.Spec, role.Generation
		}
	case "searches":
		var object search
		err = json.Unmarshal(value, &object)
		for g := range object.Spec.NodeSets {
			c.groups[g].workload = workload{exists: true, count: setOf(object.Spec.NodeSets, g).Count, revision: c.revision}
		}
	case "statefulsets":
		var sts appsv1.StatefulSet
		if c.groups[number(1)].workload = (workload{}); decode(&sts) {
			c.groups[number(1)].workload = workload{
				exists: true, count: *sts.Spec.Replicas, revision: c.revision, generation: sts.Generation, created: sts.CreationTimestamp.Unix(),
				confirmation: sts.Annotations[plimsoll.ConfirmScaleAnnotation],
				status:       status{sts.Status.ObservedGeneration, sts.Status.Replicas, sts.Status.ReadyReplicas},
			}
		}
	case "pods":
		var pod corev1.Pod
		g, i, exists := &c.groups[number(1)], int32(number(2)), decode(&pod)
		g.present, g.drained = g.present.with(i, exists), g.drained.with(i, pod.Annotations["drained"] == "true")
		g.ready = g.ready.with(i, pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}))
	}
	return err
}

func (t *truth) lastWrite() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

func (t *truth) of(role *role) []change {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.changes[role])
}

func (t *truth) now(role *role) state {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest(role)
}

// latest is now for a caller that holds the lock.
func (t *truth) latest(role *role) state {
	if changes := t.changes[role]; len(changes) > 0 {
		return changes[len(changes)-1].state
	}
	return state{}
}

// recordsBetween lists the changes to records after one revision, up to another.
func (t *truth) recordsBetween(after, through int64) []int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	from, _ := slices.BinarySearch(t.records, after+1)
	to, _ := slices.BinarySearch(t.records, through+1)
	return t.records[from:max(from, to)]
}

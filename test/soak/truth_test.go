//go:build soak

package soak

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/kubernetes/scheme"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// truth is what etcd stored, in order. A watch on kube-apiserver would not do: it has a gap
// at every restart.
type truth struct {
	mu sync.Mutex
	// changes holds the history of each role.
	changes map[string][]change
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

// change is a new spec of a role, or else a new version of one of its groups.
type change struct {
	revision int64
	// It happened between these two times.
	after, before time.Time

	spec *plimsoll.ScalingRoleSpec

	group            int
	count            int32
	created, deleted bool
}

func (r *run) record() *truth {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{r.cluster.EtcdURL}, Logger: zap.NewNop()})
	r.check(err)
	t, ctx := &truth{changes: map[string][]change{}}, r.Context()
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
	c := change{revision: event.Kv.ModRevision, before: time.Now(), created: event.IsCreate(), deleted: event.Type == clientv3.EventTypeDelete}
	i, _ := slices.BinarySearchFunc(t.ticks, c.revision, func(t tick, revision int64) int { return cmp.Compare(t.revision, revision) })
	c.after = t.ticks[i-1].at
	switch path.Base(path.Dir(path.Clean(dir))) {
	case "statefulsets":
		var sts appsv1.StatefulSet
		if !c.deleted {
			if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(event.Kv.Value, nil, &sts); err != nil {
				return err
			}
			c.count = *sts.Spec.Replicas
		}
		role, group, _ := strings.Cut(name, "-")
		c.group, _ = strconv.Atoi(group)
		t.changes[role] = append(t.changes[role], c)
	case "scalingroles":
		var role plimsoll.ScalingRole
		if err := json.Unmarshal(event.Kv.Value, &role); err != nil {
			return err
		}
		if c.spec = &role.Spec; role.Generation != role.Status.ObservedGeneration {
			t.changes[name] = append(t.changes[name], c)
		}
	case "scalerrecords":
		t.records = append(t.records, c.revision)
	case "ledgers":
	default:
		return nil
	}
	t.last = c.before
	return nil
}

func (t *truth) lastWrite() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

func (t *truth) of(role *role) []change {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.changes[role.name])
}

func (t *truth) latest(role *role, group int) change {
	for _, c := range slices.Backward(t.of(role)) {
		if c.spec == nil && c.group == group {
			return c
		}
	}
	return change{}
}

// recordsBetween lists the changes to records after one revision, up to another.
func (t *truth) recordsBetween(after, through int64) []int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	from, _ := slices.BinarySearch(t.records, after+1)
	to, _ := slices.BinarySearch(t.records, through+1)
	return t.records[from:max(from, to)]
}

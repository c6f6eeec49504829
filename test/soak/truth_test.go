//go:build soak

package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// truth is what etcd stored, in order. A watch on kube-apiserver would not do: it has a gap
// at every restart.
type truth struct {
	roles map[string]*role
	etcd  *clientv3.Client
	// unfollow ends the recording.
	unfollow func()

	mu sync.Mutex
	// branch is the history that etcd has now, and lost holds those that a restore has ended.
	branch
	lost []branch
	// recorded is the latest revision that has been taken in.
	recorded int64
	// records holds the revisions at which a Scaler's record changed.
	records []int64
	// ticks say that etcd had not passed a revision at a time.
	ticks []tick
	last  time.Time
}

// branch is the history of each role up to a restore of etcd. It begins with what earlier branches had in the snapshot.
type branch struct {
	changes map[*role][]change
	// inherited is how many of each role's changes those are.
	inherited map[*role]int
	// Calls that ended between these times met the branch. end is zero for the last.
	start, end time.Time
}

type tick struct {
	revision int64
	at       time.Time
}

func (r *run) record() *truth {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{r.cluster.EtcdURL}, Logger: zap.NewNop()})
	r.check(err)
	t := &truth{roles: map[string]*role{}, etcd: etcd, branch: branch{changes: map[*role][]change{}}}
	for _, role := range r.roles {
		t.roles[role.name] = role
	}
	r.Cleanup(func() { t.unfollow(); etcd.Close() })
	r.check(t.tick(r.Context()))
	t.follow(r, t.ticks[0].revision)
	return t
}

func (t *truth) tick(ctx context.Context) error {
	at := time.Now()
	now, err := t.etcd.Get(ctx, "none")
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ticks = append(t.ticks, tick{now.Header.Revision, at})
	}
	return err
}

// follow records what etcd stores after a revision.
func (t *truth) follow(r *run, revision int64) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	t.unfollow, t.recorded = func() { cancel(); running.Wait() }, revision
	// With every key, each revision has an event.
	events := t.etcd.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(revision+1))
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
			_ = t.tick(ctx)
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
}

// catchUp waits until all that etcd has stored so far is recorded, and returns the revision.
func (t *truth) catchUp(ctx context.Context) (int64, error) {
	now, err := t.etcd.Get(ctx, "none")
	if err != nil {
		return 0, err
	}
	return now.Header.Revision, persist(ctx, func() error {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.recorded < now.Header.Revision {
			return errors.New("the recording is behind etcd")
		}
		return nil
	})
}

// rewind ends the recording and the branch, and begins another at an earlier revision. kube-apiserver must be down.
func (t *truth) rewind(ctx context.Context, revision int64) error {
	// Replicas find their watches broken, and etcd finishes its last writes.
	time.Sleep(time.Second)
	_, err := t.catchUp(ctx)
	t.unfollow()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = time.Now()
	next := branch{changes: map[*role][]change{}, inherited: map[*role]int{}, start: t.end}
	for role, changes := range t.changes {
		next.changes[role] = slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.revision > revision })
		next.inherited[role] = len(next.changes[role])
	}
	t.lost, t.branch, t.records, t.ticks = append(t.lost, t.branch), next, nil, []tick{{revision, t.end}}
	return err
}

// asOneChange returns what puts one change in the place of all that are recorded until it is called.
func (t *truth) asOneChange() (collapse func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := maps.Clone(t.changes)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for role, changes := range t.changes {
			n, last := len(before[role]), changes[len(changes)-1]
			last.after, last.fromBackup = changes[n].after, true
			t.changes[role] = append(changes[:n:n], last)
		}
	}
}

func (t *truth) add(event *clientv3.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recorded = event.Kv.ModRevision
	dir, name := path.Split(string(event.Kv.Key))
	resource := path.Base(path.Dir(path.Clean(dir)))
	switch resource {
	case "scalerrecords":
		t.records = append(t.records, event.Kv.ModRevision)
	case "ledgers":
	case "scalingroles", "statefulsets", "searches", "pods", "configmaps":
		// The name is the role's, then the group's number, then the pod's.
		names := strings.Split(name, "-")
		role := t.roles[names[0]]
		if role == nil || role.listed && resource == "statefulsets" {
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

// quietFor fails unless nothing of any role has been written for some time.
func (t *truth) quietFor(d time.Duration) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) < d {
		return fmt.Errorf("writes go on, the last at %s", t.last)
	}
	return nil
}

func (t *truth) branches() []branch {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.branch
	now.changes = maps.Clone(now.changes)
	return append(slices.Clone(t.lost), now)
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

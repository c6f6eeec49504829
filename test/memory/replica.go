package memory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// Autoscaler is the user that autoscalers call as.
const Autoscaler = "autoscaler"

// Watch names one of a replica's watches.
type Watch int

// The watches.
const (
	Roles Watch = iota
	Ledgers
	Workloads
	Owners
)

// Replica is one of Plimsoll's processes, without its controllers.
type Replica struct {
	API
	Inventory *inventory.Inventory
	Changes   *cluster.Changes
	Cache     *Cache
	Lookups   *lookup.Lookups
	Contests  *ledger.Contests
	Writer    *scale.Writer
	Scalers   *scale.Scalers
	Admitter  *scale.Admitter
}

// Start starts a replica, which remembers nothing.
func (c *Cluster) Start() *Replica {
	r := &Replica{Inventory: &inventory.Inventory{}, Contests: &ledger.Contests{}}
	r.API, r.Changes = API{c, r.Inventory}, cluster.NewChanges(r.Inventory, func(_, _ *workloads.Workload, _ []*plimsoll.ScalingRole) {})
	r.Cache = &Cache{replica: r, owners: toolscache.NewStore(toolscache.MetaNamespaceKeyFunc)}
	r.Inventory.SetNamespace(Namespace, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace, Labels: NamespaceLabels()}})
	r.Lookups = lookup.New(lookup.Settings{RecoveryPeriod: time.Minute, Scalers: true, Clock: c.Clock}, r.Cache, r.API)
	r.Writer = scale.NewWriter(r.Lookups, r.API, r.Contests, c)
	r.Scalers = scale.NewScalers(r.Writer, sets.New(Autoscaler), func(string, string) []corev1.ObjectReference { return nil })
	r.Admitter = scale.NewAdmitter(r.Writer)
	return r
}

// Scale asks a Scaler for a count, and returns what was granted.
func (r *Replica) Scale(ctx context.Context, who, name string, replicas int32) (int32, error) {
	answer, err := r.Scalers.Update(request.WithUser(ctx, &user.DefaultInfo{Name: who}), scale.Request{
		Namespace: Namespace, Name: name,
		Change: func(_ context.Context, s *autoscalingv1.Scale) (*autoscalingv1.Scale, error) {
			s.Spec.Replicas = replicas
			return s, nil
		},
	})
	if err != nil {
		return 0, err
	}
	return answer.Spec.Replicas, nil
}

// Admit puts a direct write to the guard's judgement, and stores nothing but its reservation. A count that is
// clamped is judged again, as it is in validating admission.
func (r *Replica) Admit(ctx context.Context, w bounds.Write) (verdict bounds.Verdict, err error) {
	if slices.ContainsFunc(slices.Collect(maps.Values(r.cluster.Now().Roles)), func(role *plimsoll.ScalingRole) bool { return role.Spec.DirectWrites == plimsoll.DirectWritesClamp }) {
		if verdict, err = r.Judge(ctx, scale.Direct{Write: w, Stage: scale.Clamping}); err != nil || verdict.Action == bounds.Deny {
			return verdict, err
		} else if verdict.Action == bounds.Clamp {
			w.After = w.After.Written(verdict.Granted, "")
		}
	}
	final, err := r.Judge(ctx, scale.Direct{Write: w, Stage: scale.Final})
	if verdict.Action == bounds.Clamp && final.Action != bounds.Deny {
		return verdict, err
	}
	return final, err
}

// Judge is one call to the guard.
func (r *Replica) Judge(ctx context.Context, d scale.Direct) (verdict bounds.Verdict, err error) {
	w := d.Write
	if d.Roles, d.Generated, err = r.Lookups.In(Namespace, lookup.Cached).RolesOf(ctx, w); err == nil && w.Concerns(d.Roles) {
		verdict, _, err = r.Admitter.Admit(ctx, d)
	}
	return verdict, err
}

// Apply is a direct write of a workload, through the guard. It is stored unless the verdict is Deny.
func (r *Replica) Apply(ctx context.Context, after *workloads.Workload) (bounds.Verdict, error) {
	before := r.cluster.Now().Workloads[after.Name]
	verdict, err := r.Admit(ctx, bounds.Write{Before: before, After: after})
	if err != nil || verdict.Action == bounds.Deny {
		return verdict, err
	} else if verdict.Action == bounds.Clamp {
		after = after.Written(verdict.Granted, "")
	}
	return verdict, r.cluster.Replace("direct", before, after)
}

// Cache is a replica's watches. They catch up whenever a lookup begins.
type Cache struct {
	replica *Replica
	// Lag, if set, says how far behind a watch is, which the replica cannot know.
	Lag func() time.Duration
	// Unavailable, if set, is why Searches cannot be used.
	Unavailable error

	mu     sync.Mutex
	seen   [Owners + 1]World
	broken [Owners + 1]bool
	owners toolscache.Store
}

// Break breaks or mends a watch. While it is broken it hears nothing, and the replica knows that.
func (c *Cache) Break(watch Watch, broken bool) {
	c.Objects()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.broken[watch] = broken
}

func (c *Cache) isBroken(watch Watch) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.broken[watch]
}

func deliver[T any](before, after map[string]*T, changed func(before, after *T)) {
	for name, was := range before {
		if after[name] == nil {
			changed(was, nil)
		}
	}
	for name, is := range after {
		if before[name] != is {
			changed(before[name], is)
		}
	}
}

// Objects implements lookup.Cache.
func (c *Cache) Objects() (*inventory.Inventory, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, cluster := c.replica.Changes, c.replica.cluster
	for watch, seen := range c.seen {
		at := cluster.Clock.Now()
		if c.Lag != nil {
			at = at.Add(-c.Lag())
		}
		next := cluster.AsOf(at)
		if c.broken[watch] || next.At.Before(seen.At) {
			continue
		}
		switch c.seen[watch] = *next; Watch(watch) {
		case Roles:
			deliver(seen.Roles, next.Roles, changes.Role)
			deliver(seen.Templates, next.Templates, changes.Template)
			deliver(seen.Records, next.Records, changes.Record)
		case Ledgers:
			deliver(seen.Ledgers, next.Ledgers, changes.Ledger)
		case Workloads:
			deliver(seen.Workloads, next.Workloads, changes.Workload)
		case Owners:
			deliver(seen.Owners, next.Owners, func(before, after *unstructured.Unstructured) {
				_ = c.owners.Update(after)
				changes.Owner(before, after)
			})
		}
	}
	return c.replica.Inventory, !c.broken[Roles] && !c.broken[Ledgers]
}

// Workloads implements lookup.Cache.
func (c *Cache) Workloads(_ context.Context, gk schema.GroupKind) kinds.State {
	kind := workloads.Builtin(gk)
	if kind == nil && c.Unavailable != nil {
		return kinds.State{Err: c.Unavailable}
	} else if kind == nil {
		kind = Search
	}
	return kinds.State{Kind: kind, Uses: &workloads.Uses{}, Behind: c.isBroken(Workloads)}
}

// Owners implements lookup.Cache.
func (c *Cache) Owners(context.Context, schema.GroupVersionKind) kinds.State {
	return kinds.State{Store: c.owners, Behind: c.isBroken(Owners)}
}

// Resource implements lookup.Cache.
func (c *Cache) Resource(_ context.Context, resource schema.GroupResource, named func() []schema.GroupKind) (*workloads.Kind, error) {
	switch {
	case resource.Group != Search.Group:
		return workloads.StatefulSet, nil
	case len(named()) == 0:
		return nil, nil
	case c.Unavailable != nil:
		return nil, c.Unavailable
	}
	return Search, nil
}

// SingleNode implements lookup.Cache.
func (*Cache) SingleNode(context.Context) (bool, error) { return false, nil }

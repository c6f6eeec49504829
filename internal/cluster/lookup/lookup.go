// Package lookup is how everything that decides reads the cluster.
//
// Each read answers found (an object), absent (nil) or unknown (an error). A caller says how old an
// answer may be, by a [Level]. Whether a cache can be trusted is not the caller's question: while a
// watch is filling or broken, and just after the process was paused, a [Lookup] reads from
// kube-apiserver whatever was asked for. If that fails too, the answer is unknown.
package lookup

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Level says how much is read from kube-apiserver. A request begins with the cheapest that keeps its
// promise, and goes on to Live as soon as that leaves any doubt.
//
// Live costs a list, and kube-apiserver holds a list back for up to 100 ms, until it knows that its
// own watch cache is complete. A get goes straight to etcd.
type Level int

const (
	// Cached makes no call while the watches hold. The writes that follow are conditional, so counts and
	// ledgers cannot be out of date. A role that was edited a moment ago can.
	Cached Level = iota
	// RulesLive reads roles and owners, so that whoever edits one gets its new answer. The groups and the
	// ledger come from the cache, once that has agreed with kube-apiserver under that version of the role.
	RulesLive
	// Live reads roles, then ledgers, then groups, then owners, each no older than the last.
	Live
)

// Cache is what the watches know.
type Cache interface {
	// Objects has what they have seen. current is false if any role, template, namespace, ledger or
	// record in it may be far behind.
	Objects() (objects *inventory.Inventory, current bool)
	// Workloads and Owners describe the watch on a kind, which they start if need be.
	Workloads(context.Context, schema.GroupKind) kinds.State
	Owners(context.Context, schema.GroupVersionKind) kinds.State
	// Resource returns the kind of workload that is a resource, or nil, given the kinds that roles name.
	Resource(ctx context.Context, resource schema.GroupResource, named func() []schema.GroupKind) (*workloads.Kind, error)
	SingleNode(context.Context) (bool, error)
}

// API is kube-apiserver. What does not exist is nil, except in a Get.
type API interface {
	client.Reader
	Workload(ctx context.Context, kind *workloads.Kind, namespace, name string) (*workloads.Workload, error)
	Workloads(ctx context.Context, kind *workloads.Kind, namespace string, selector labels.Selector) ([]*workloads.Workload, error)
	Owner(ctx context.Context, kind *workloads.Kind, namespace, name string) (*unstructured.Unstructured, error)
	// Object is Workload with the managedFields.
	Object(ctx context.Context, kind *workloads.Kind, namespace, name string) (*unstructured.Unstructured, error)
	Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error)
}

// Settings are what the installation contributes to every decision.
type Settings struct {
	MaxReplicas    int32
	RecoveryPeriod time.Duration
	// Scalers is false if the installation has no APIService, so that no autoscaler can reach one.
	Scalers bool
	// OwnNamespace is where Plimsoll runs.
	OwnNamespace string
	Clock        clock.Clock
}

// Lookups makes a Lookup for each request or reconcile of one replica.
type Lookups struct {
	Settings
	// Together makes some reads in any order, and returns when all are done.
	Together func(reads []func())
	// Asker sends probes, and Autoscalers is kept filled by whoever watches them.
	Asker       answers.Asker
	Autoscalers findings.Index

	cache Cache
	api   API
	// agreed holds an agreement for each part of a role that the cache has been seen to have.
	agreed *lru.Cache
	// listing lets the requests of a burst share one list of a namespace's roles.
	listing  singleflight.Group
	expected expected
}

// New returns Lookups.
func New(settings Settings, cache Cache, api API) *Lookups {
	return &Lookups{Settings: settings, Together: atOnce, cache: cache, api: api, agreed: lru.New(50_000)}
}

// agreement names the groups or the ledger of one version of a role.
type agreement struct {
	uid        types.UID
	generation int64
	ledger     bool
}

func atOnce(reads []func()) {
	var group errgroup.Group
	group.SetLimit(16)
	for i, read := range reads {
		if i == len(reads)-1 {
			read()
		} else {
			group.Go(func() error { read(); return nil })
		}
	}
	_ = group.Wait()
}

// Lookup reads one namespace, and each object of it once. It is a bounds.Source.
type Lookup struct {
	*Lookups
	namespace string
	level     Level
	now       time.Time
	objects   *inventory.Inventory
	// current is as in Cache.Objects. If it is false, the level is Live.
	current bool
	// candidates name roles that the cache may not have heard of.
	candidates []string

	listed          once[string, *inventory.Inventory]
	namespaces      once[string, *corev1.Namespace]
	roles           once[string, *plimsoll.ScalingRole]
	ledgers         once[string, *ledger.Ledger]
	ledgersRead     atomic.Int32
	selected, lists once[string, []*workloads.Workload]
	named           once[workloads.Key, *workloads.Workload]
	owners          once[workloads.Key, *unstructured.Unstructured]
}

// In begins a Lookup at some level, or at Live if the cache cannot be trusted.
func (ls *Lookups) In(namespace string, level Level) *Lookup {
	l := &Lookup{Lookups: ls, namespace: namespace, level: level, now: ls.Clock.Now()}
	l.objects, l.current = ls.cache.Objects()
	if l.current = l.current && !ls.awaits(l.objects, namespace); !l.current {
		l.level = Live
	}
	return l
}

// Level is the level that the Lookup reads at.
func (l *Lookup) Level() Level { return l.level }

// once remembers the reads that have succeeded. It is safe for concurrent use.
type once[K comparable, V any] struct{ known sync.Map }

func (o *once[K, V]) get(key K, read func() (V, error)) (V, error) {
	if value, ok := o.known.Load(key); ok {
		return value.(V), nil
	}
	value, err := read()
	if err == nil {
		o.known.Store(key, value)
	}
	return value, err
}

func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) (*T, error) {
	obj := new(T)
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, P(obj)); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// Resolver evaluates roles as of the moment at which the Lookup began.
func (l *Lookup) Resolver(ctx context.Context) (*bounds.Resolver, error) {
	namespace, err := l.Namespace(ctx)
	if err != nil {
		return nil, err
	}
	return &bounds.Resolver{
		Source: l, Asker: l.Asker, Live: l.level == Live, Now: l.now, Clock: l.Clock, Terminating: namespace.Terminating,
		MaxReplicas: l.MaxReplicas, RecoveryPeriod: l.RecoveryPeriod, ScalersOff: !l.Scalers,
	}, nil
}

// Namespace describes the namespace. One that is gone counts as being deleted.
func (l *Lookup) Namespace(ctx context.Context) (templates.Namespace, error) {
	object, err := l.objects.Namespace(l.namespace), error(nil)
	if object == nil || !l.current {
		object, err = l.namespaces.get("", func() (*corev1.Namespace, error) { return get[corev1.Namespace](ctx, l.api, "", l.namespace) })
	}
	return templates.NamespaceOf(l.namespace, object, l.OwnNamespace), err
}

// SingleNode implements bounds.Source.
func (l *Lookup) SingleNode(ctx context.Context) (bool, error) { return l.cache.SingleNode(ctx) }

// Prefetch reads some roles and their ledgers at the same time as each other, and as besides. A read
// that fails is made again when it is needed.
func (l *Lookup) Prefetch(ctx context.Context, roles []string, besides ...func()) {
	if l.level == Cached {
		return
	}
	for _, name := range roles {
		besides = append(besides, func() { _, _ = l.Role(ctx, l.namespace, name) })
	}
	l.Together(besides)
	var ledgers []func()
	for _, name := range roles {
		if role, _ := l.roles.known.Load(name); role != nil && !l.trusts(role.(*plimsoll.ScalingRole), l.objects.Ledger(l.namespace, name)) {
			ledgers = append(ledgers, func() { _, _ = l.Ledger(ctx, l.namespace, name) })
		}
	}
	l.Together(ledgers)
}

// Hint gives the roles of a Scaler as the cache has them, trusted or not. That is good for choosing a
// queue and a Level, and for nothing else. The record is nil if the cache has none.
func (ls *Lookups) Hint(namespace, scaler string) (record *records.ScalerRecord, roles []*plimsoll.ScalingRole) {
	objects, _ := ls.cache.Objects()
	record = objects.Record(namespace, scaler)
	for i := 0; record != nil && i < len(record.Roles); i++ {
		if role := objects.Role(namespace, record.Roles[i]); role != nil {
			roles = append(roles, role)
		}
	}
	return record, roles
}

// Record returns the record of a Scaler. The roles that it names count from then on, also those
// that the cache has yet to hear of.
func (l *Lookup) Record(ctx context.Context, name string) (record *records.ScalerRecord, err error) {
	record = l.objects.Record(l.namespace, name)
	if l.level == Cached {
		return record, nil
	} else if record != nil {
		l.candidates = record.Roles
	}
	l.Prefetch(ctx, l.candidates, func() { record, err = get[records.ScalerRecord](ctx, l.api, l.namespace, name) })
	if record == nil || slices.Equal(record.Roles, l.candidates) {
		return record, err
	} else if l.level != Live {
		return nil, ledger.ErrStale
	}
	l.candidates = record.Roles
	l.Prefetch(ctx, l.candidates)
	return record, nil
}

// Ledger implements bounds.Source.
func (l *Lookup) Ledger(ctx context.Context, namespace, name string) (*ledger.Ledger, error) {
	if l.level == Cached {
		return l.objects.Ledger(namespace, name), nil
	}
	return l.ledgers.get(name, func() (*ledger.Ledger, error) {
		defer l.ledgersRead.Add(1)
		if l.level == Live {
			return get[ledger.Ledger](ctx, l.api, namespace, name)
		}
		role, err := l.Role(ctx, namespace, name)
		cached := l.objects.Ledger(namespace, name)
		if err != nil || l.trusts(role, cached) {
			return cached, err
		}
		stored, err := get[ledger.Ledger](ctx, l.api, namespace, name)
		if err == nil && role != nil && (stored == cached || stored != nil && cached != nil && stored.ResourceVersion == cached.ResourceVersion) {
			l.agreed.Add(agreement{role.UID, role.Generation, true}, nil)
		}
		return stored, err
	})
}

// trusts reports whether the cache's ledger will do for a role that has just been read. Either may be nil.
//
// What a write must not miss in a ledger, such as the counts of a stop, was stored before an edit of the role ended that.
// An operator's stop ends with no edit, and so does a pass.
func (l *Lookup) trusts(role *plimsoll.ScalingRole, cached *ledger.Ledger) bool {
	if l.level != RulesLive || role == nil {
		return false
	} else if cached.ListsSiblings() {
		return true
	}
	_, agreed := l.agreed.Get(agreement{role.UID, role.Generation, true})
	return agreed && role.Spec.StoppedWhen == "" && (cached == nil || len(cached.Passes) == 0)
}

// Unfenced reports whether the watch has brought a version of a workload, and no fence for a later ledger than some.
func (ls *Lookups) Unfenced(ctx context.Context, w *workloads.Workload, stored *ledger.Ledger) bool {
	objects, _ := ls.cache.Objects()
	return !ls.cache.Workloads(ctx, w.Kind.GroupKind()).Behind && objects.Unfenced(w, stored.ResourceVersion)
}

// SameRules reports whether two versions of a role decide alike.
func SameRules(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

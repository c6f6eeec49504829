// Package controller holds the controllers, one concern to a file. They run on the leader.
package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// Parts are what the controllers are made of. Each takes the few that it needs.
type Parts struct {
	// Objects says what there is to reconcile. What a controller decides on, it reads through Lookups.
	Objects     *inventory.Inventory
	Changes     *cluster.Changes
	Caches      *cluster.Caches
	API         *cluster.API
	Lookups     *lookup.Lookups
	Autoscalers *cluster.Autoscalers
	Writer      *scale.Writer
	Contests    *ledger.Contests
	Events      Events
	// AutoscalerUsers are those that autoscalers call as.
	AutoscalerUsers []string
	// CA gives the CA of the certificate that Plimsoll has issued, if it has.
	CA func() webhooks.CA
}

// Events records Events.
type Events interface{ Event(report.Event) }

// objectWriter is the part of a client that writes whole objects.
type objectWriter interface {
	Create(context.Context, client.Object, ...client.CreateOption) error
	Update(context.Context, client.Object, ...client.UpdateOption) error
	Delete(context.Context, client.Object, ...client.DeleteOption) error
}

// statusWriter writes the status of an object.
type statusWriter interface {
	Update(context.Context, client.Object, ...client.SubResourceUpdateOption) error
}

// Add adds every controller to a manager, and registers the gauges that they feed.
func Add(mgr manager.Manager, p Parts) error {
	orphans := &orphanReporter{autoscalers: p.Autoscalers, events: p.Events, found: map[types.NamespacedName][]orphan{}}
	generated := generator{p.Objects, p.Lookups, p.Caches, p.API, p.API.Status()}
	hooks, namespace := p.Caches.Webhooks, p.Lookups.OwnNamespace
	listed := listing{p.Objects, p.Lookups, p.Caches, hooks, newLists()}
	prober := &probe{objects: p.Objects, webhooks: hooks, client: p.API, changes: p.Changes, clock: p.Lookups.Clock, namespace: namespace}
	return errors.Join(
		add(mgr, p, "listing", listed),
		add(mgr, p, "webhooks", &keeper{
			objects: p.Objects, kinds: p.Caches, webhooks: hooks, lists: listed.lists, client: p.API, changes: p.Changes, clock: p.Lookups.Clock, ca: p.CA,
			users: list.Users{Plimsoll: serviceaccount.MakeUsername(namespace, "plimsoll"), Autoscalers: p.AutoscalerUsers},
		}),
		add(mgr, p, "probe", prober),
		add(mgr, p, "orphans", orphans),
		add(mgr, p, "scalers", scalerRecords{p.Objects, p.Lookups, p.API, newRests(p.Lookups.Clock)}),
		add(mgr, p, "roles", roleStatus{p.Objects, p.Lookups, guarding{listed, prober.unreachable}, p.Autoscalers, p.API.Status(), p.Events, newRests(p.Lookups.Clock)}),
		add(mgr, p, "redirects", &redirects{objects: p.Objects, webhooks: hooks, api: p.API, autoscalers: p.Autoscalers, events: p.Events}),
		add(mgr, p, "moves", NewMover(p.Objects, p.Lookups, p.Writer, p.Contests, p.Events)),
		add(mgr, p, "ledgers", ledgers{p.Objects, p.Lookups, p.API, p.Events}),
		add(mgr, p, "instances", generated),
		add(mgr, p, "templates", templateStatus{generated, newRests(p.Lookups.Clock)}),
		report.Registry.Register(gauges{roles: p.Objects.AllRoles, orphans: orphans.count}),
	)
}

// reconciler is one controller, whose keys are of type T.
type reconciler[T comparable] interface {
	// Enqueue says which keys a change calls for, each with how long it may wait.
	Enqueue(change cluster.Change, after func(T, time.Duration))
	// Reconcile says when it wants the key again, or 0 if only a change can give it work.
	Reconcile(context.Context, T) (time.Duration, error)
}

// add adds a controller. It waits until the caches are full, and then begins with a change to everything.
func add[T comparable](mgr manager.Manager, p Parts, name string, r reconciler[T]) error {
	c, err := controller.NewTyped(name, mgr, controller.TypedOptions[T]{
		MaxConcurrentReconciles: 4, ReconciliationTimeout: 30 * time.Second, CacheSyncTimeout: 10 * time.Minute,
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[T](50*time.Millisecond, 15*time.Second),
		Reconciler: reconcile.TypedFunc[T](func(ctx context.Context, key T) (reconcile.Result, error) {
			again, err := r.Reconcile(ctx, key)
			if errors.Is(err, bounds.ErrSuperseded) {
				return reconcile.Result{RequeueAfter: time.Second}, nil
			} else if err != nil {
				return reconcile.Result{}, err
			}
			return reconcile.Result{RequeueAfter: again}, nil
		}),
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[T](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[T]) error {
		err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) { return p.Caches.Ready() == nil, nil })
		if err == nil {
			p.Changes.Subscribe(func(change cluster.Change) { r.Enqueue(change, queue.AddAfter) })
		}
		return err
	}))
}

// evaluating returns a role, which may be absent, and a Resolver for it. That gives up on a role which has
// been changed or deleted since the cache had it, since that change brings the controller back.
func evaluating(ctx context.Context, objects *inventory.Inventory, l *lookup.Lookup, key types.NamespacedName) (*plimsoll.ScalingRole, *bounds.Resolver, error) {
	resolver, err := l.Resolver(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !resolver.Live {
		resolver.Superseded = func(role *plimsoll.ScalingRole) bool {
			now := objects.Role(role.Namespace, role.Name)
			return now == nil || now.UID != role.UID || now.Generation != role.Generation
		}
	}
	role, err := l.Role(ctx, key.Namespace, key.Name)
	return role, resolver, err
}

// ignoreStale drops the errors that a controller need not retry. A write that was made on a
// stale cache is followed by the change that the cache had missed.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

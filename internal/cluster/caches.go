// Package cluster connects Plimsoll to the host cluster. [Caches] keeps the watches, [API] makes the
// calls, and [Changes] tells the controllers what has changed. Whatever decides reads the first two
// through package lookup.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Caches keeps an inventory filled from watches. It is a lookup.Cache.
type Caches struct {
	Webhooks *Webhooks

	changes   *Changes
	informers cache.Informers
	kinds     *kinds.Watches
	lag       *Lag
	topology  Topology

	synced   []toolscache.InformerSynced
	wasReady atomic.Bool
}

// Watch starts the caches, which run until ctx ends. lag must have made the informers.
func Watch(ctx context.Context, informers cache.Informers, lag *Lag, api *API, changes *Changes, topology Topology) (*Caches, error) {
	c := &Caches{changes: changes, informers: informers, lag: lag, topology: topology}
	c.Webhooks = &Webhooks{caches: c, api: api}
	c.kinds = kinds.New(ctx, kinds.Server{Kube: api.Kube, Dynamic: api.Dynamic}, c.everythingChanged)
	c.workloadWatch(workloads.StatefulSet.GroupKind())
	c.workloadWatch(workloads.Deployment.GroupKind())
	c.watchTopology()
	go lag.notePauses(ctx)
	return c, errors.Join(
		inform(ctx, c, &plimsoll.ScalingRole{}, func(before, after *plimsoll.ScalingRole) {
			c.workloadWatch(workloads.KindOf(cmp.Or(after, before).Spec.Workloads))
			changes.Role(before, after)
		}),
		inform(ctx, c, &plimsoll.ScalingRoleTemplate{}, func(before, after *plimsoll.ScalingRoleTemplate) {
			c.workloadWatch(workloads.KindOf(cmp.Or(after, before).Spec.Role.Workloads))
			changes.Template(before, after)
		}),
		inform(ctx, c, &ledger.Ledger{}, changes.Ledger),
		inform(ctx, c, &records.ScalerRecord{}, changes.Record),
		inform(ctx, c, &corev1.Namespace{}, changes.Namespace),
		c.Webhooks.watch(ctx),
	)
}

// inform calls changed for every change to a kind, with nil for the side that does not exist. The
// caches are not ready until it has seen every object.
func inform[T client.Object](ctx context.Context, c *Caches, kind T, changed func(before, after T)) error {
	informer, err := c.informers.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	registration, err := informer.AddEventHandler(handler(changed))
	if err != nil {
		return err
	}
	c.synced = append(c.synced, registration.HasSynced)
	return nil
}

func handler[T any](changed func(before, after T)) toolscache.ResourceEventHandler {
	var none T
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { changed(none, obj.(T)) },
		UpdateFunc: func(before, after any) { changed(before.(T), after.(T)) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if before, ok := obj.(T); ok {
				changed(before, none)
			}
		},
	}
}

// Ready fails until the caches have been full once. A watch that starts later holds up only
// the requests that need it.
func (c *Caches) Ready() error {
	if c.wasReady.Load() {
		return nil
	} else if slices.ContainsFunc(c.synced, func(synced toolscache.InformerSynced) bool { return !synced() }) {
		return errors.New("the caches are filling")
	}
	err := c.kinds.Filled()
	if err == nil {
		c.wasReady.Store(true)
	}
	return err
}

// Objects implements lookup.Cache.
func (c *Caches) Objects() (*inventory.Inventory, bool) {
	return c.changes.objects, c.Ready() == nil && c.lag.Current()
}

func (c *Caches) workloadWatch(kind schema.GroupKind) *kinds.Watch {
	return c.kinds.Ensure(kinds.Key{Kind: kind.WithVersion(""), Purpose: kinds.AsWorkload}, func() kinds.Consumer {
		return kinds.Consumer{
			Transform: func(kind *workloads.Kind, obj runtime.Object) (any, error) {
				return kind.FromWatch(obj, c.changes.objects.KeepsContent)
			},
			Handler: handler(c.changes.Workload),
		}
	})
}

// Workloads implements lookup.Cache.
func (c *Caches) Workloads(ctx context.Context, kind schema.GroupKind) kinds.State {
	return c.workloadWatch(kind).Await(ctx)
}

// Resource implements lookup.Cache.
func (c *Caches) Resource(ctx context.Context, resource schema.GroupResource, named func() []schema.GroupKind) (*workloads.Kind, error) {
	return c.kinds.Resource(ctx, resource, func() (watches []*kinds.Watch) {
		for _, kind := range named() {
			watches = append(watches, c.workloadWatch(kind))
		}
		return watches
	})
}

// objectWatch follows a kind whose Go type is not known here.
func (c *Caches) objectWatch(kind schema.GroupVersionKind, purpose kinds.Purpose, changed func(before, after *unstructured.Unstructured)) *kinds.Watch {
	return c.kinds.Ensure(kinds.Key{Kind: kind, Purpose: purpose}, func() kinds.Consumer {
		return kinds.Consumer{Handler: handler(changed), Transform: func(_ *workloads.Kind, obj runtime.Object) (any, error) {
			obj.(*unstructured.Unstructured).SetManagedFields(nil)
			return obj, nil
		}}
	})
}

// Owners implements lookup.Cache.
func (c *Caches) Owners(ctx context.Context, kind schema.GroupVersionKind) kinds.State {
	return c.objectWatch(kind, kinds.AsOwner, c.changes.Owner).Await(ctx)
}

// everythingChanged has every role and template looked at again.
func (c *Caches) everythingChanged() {
	if objects := c.changes.objects; c.wasReady.Load() {
		c.changes.Publish(Change{Roles: objects.AllRoles(), Templates: objects.Templates()})
	}
}

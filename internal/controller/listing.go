package controller

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// installation has the guard's webhook configurations.
type installation interface {
	Installed() (_ webhooks.Installed, current bool)
}

// listing works out what each role puts on the lists. A role's status could do that too, but it may wait for many seconds.
type listing struct {
	objects  *inventory.Inventory
	lookups  *lookup.Lookups
	kinds    kindWatcher
	webhooks installation
	lists    *lists
}

func (c listing) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	if !change.OnlyName {
		roles, _ := change.Affected()
		for key := range roles {
			after(key, change.Delay())
		}
	}
}

func (c listing) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	object, resolver, err := evaluating(ctx, c.objects, c.lookups.In(key.Namespace, lookup.Cached), key)
	switch {
	case err != nil:
		return 0, err
	case object == nil:
		c.lists.forget(key)
		return 0, nil
	case object.Spec.Enforcement == plimsoll.EnforcementAudit:
		c.lists.want(key, object.Generation, nil)
		return 0, nil
	}
	role, view, err := resolver.ViewOfRole(ctx, object)
	if err != nil {
		return 0, err
	}
	// While its kind cannot be read, a role keeps the groups that it was last known to have.
	if role.Unavailable == nil || !role.Enforces() || !c.lists.knows(key, object.Generation) {
		c.lists.want(key, object.Generation, c.entries(ctx, role, view))
	}
	return resolver.NextChange(view), nil
}

// entries gives those of a role on both lists.
func (c listing) entries(ctx context.Context, role *bounds.Role, view *bounds.View) []list.Entry {
	installed, _ := c.webhooks.Installed()
	namespace := c.objects.Namespace(role.Object.Namespace)
	if namespace == nil || namespace.DeletionTimestamp != nil || !role.Enforces() {
		return nil
	}
	entries := slices.Concat(list.Entries(role, view), clamps(ctx, c.kinds, namespace.Name, &role.Object.Spec, role.Members))
	return installed.Listable(entries, namespace)
}

// clamps gives the entries of a role or a template on the list of clamped objects.
func clamps(ctx context.Context, watcher kindWatcher, namespace string, spec *plimsoll.ScalingRoleSpec, groups []*workloads.Group) []list.Entry {
	if spec.DirectWrites != plimsoll.DirectWritesClamp || spec.Enforcement == plimsoll.EnforcementAudit {
		return nil
	}
	var kinds []*workloads.Kind
	for _, name := range workloads.KindsOf(spec.Workloads) {
		if kind := watcher.Workloads(ctx, name).Kind; kind != nil {
			kinds = append(kinds, kind)
		}
	}
	return list.Clamps(namespace, spec, kinds, groups)
}

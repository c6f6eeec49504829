package cluster

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Change names what has changed, or depends directly on what has. Objects appear as they
// were and as they are.
type Change struct {
	Roles     []*plimsoll.ScalingRole
	Workloads []*workloads.Workload
	Templates []*plimsoll.ScalingRoleTemplate
	// Namespace is a namespace whose labels have changed.
	Namespace string
	// Scalers are Scalers whose record or autoscalers have changed.
	Scalers []types.NamespacedName
	// Ledgers are ledgers that have changed.
	Ledgers []types.NamespacedName
	// Webhooks is set if one of the guard's webhook configurations has.
	Webhooks bool
	// Routine is set if nothing but counts or status has moved. That is frequent, and
	// whoever only reports it may gather several such changes.
	Routine bool
	// OnlyName is set if nothing has changed but who has a Scaler's name, which moves no bound.
	OnlyName bool
	// Guarded names roles of which nothing has changed but whether they are guarded.
	Guarded []types.NamespacedName

	// Affected lists the roles and the groups whose bounds the change may have moved: the groups of the
	// roles that it touches, and every role of those groups. The sets must not be changed.
	Affected func() (roles, groups sets.Set[types.NamespacedName])
}

// Changes puts what the watches see into an inventory, and then tells its subscribers. Its methods for
// each kind take nil for the side of a change that does not exist.
type Changes struct {
	objects *inventory.Inventory
	// beforeWorkload is told of every change to a workload, with its roles, before the inventory shows it.
	beforeWorkload func(before, after *workloads.Workload, roles []*plimsoll.ScalingRole)

	mu          sync.RWMutex
	subscribers []func(Change)
}

// NewChanges returns Changes.
func NewChanges(objects *inventory.Inventory, beforeWorkload func(before, after *workloads.Workload, roles []*plimsoll.ScalingRole)) *Changes {
	return &Changes{objects: objects, beforeWorkload: beforeWorkload}
}

// Publish tells the subscribers of a change that the inventory shows.
func (c *Changes) Publish(change Change) {
	c.mu.RLock()
	subscribers := c.subscribers
	c.mu.RUnlock()
	change = c.withAffected(change)
	for _, notify := range subscribers {
		notify(change)
	}
}

// Subscribe has notify called with a change to every role, template, Scaler and ledger, and with every change from now on.
func (c *Changes) Subscribe(notify func(Change)) {
	c.mu.Lock()
	c.subscribers = append(c.subscribers, notify)
	c.mu.Unlock()
	all := Change{Roles: c.objects.AllRoles(), Templates: c.objects.Templates()}
	all.Scalers, all.Ledgers = c.objects.Stored()
	notify(c.withAffected(all))
}

func (c *Changes) withAffected(change Change) Change {
	change.Affected = sync.OnceValues(func() (roles, groups sets.Set[types.NamespacedName]) { return c.affected(change) })
	return change
}

// Delay is how long a change may be gathered with others before it is reported.
func (c Change) Delay() time.Duration {
	if c.Routine {
		return 200 * time.Millisecond
	}
	return 0
}

func (c *Changes) affected(change Change) (roles, groups sets.Set[types.NamespacedName]) {
	roles, groups = sets.New[types.NamespacedName](), sets.New[types.NamespacedName]()
	touched := sets.New(change.Roles...)
	for _, w := range change.Workloads {
		selecting := c.objects.RolesSelecting(w)
		touched.Insert(selecting...).Insert(c.objects.RolesRunning(w)...)
		if len(selecting) > 0 {
			groups.Insert(types.NamespacedName{Namespace: w.Namespace, Name: w.Name})
		}
	}
	for role := range touched {
		roles.Insert(types.NamespacedName{Namespace: role.Namespace, Name: role.Name})
		if change.OnlyName {
			continue
		}
		for _, w := range c.objects.Selected(role.Namespace, inventory.Select(role.Spec.Workloads)) {
			groups.Insert(types.NamespacedName{Namespace: w.Namespace, Name: w.Name})
			for name := range countsOf(role, w) {
				groups.Insert(types.NamespacedName{Namespace: w.Namespace, Name: name})
			}
			for _, other := range c.objects.RolesSelecting(w) {
				roles.Insert(types.NamespacedName{Namespace: other.Namespace, Name: other.Name})
			}
		}
	}
	return roles, groups
}

func countsOf(role *plimsoll.ScalingRole, w *workloads.Workload) sets.Set[string] {
	if role.Spec.Workloads.Counts == nil {
		return nil
	}
	return inventory.NamesIn(role, w)
}

// present drops the side of a change that does not exist.
func present[T any](objects ...*T) []*T {
	return slices.DeleteFunc(objects, func(obj *T) bool { return obj == nil })
}

// Role takes a change to a role.
func (c *Changes) Role(before, after *plimsoll.ScalingRole) {
	if after == nil {
		c.objects.DeleteRole(before.Namespace, before.Name)
	} else {
		c.objects.PutRole(after)
	}
	c.Publish(Change{Roles: present(before, after), Routine: before != nil && after != nil && lookup.SameRules(before, after)})
}

// wentForward is false if a watch has listed again, and found no later version. Otherwise the inventory
// may be ahead of the watch by Plimsoll's own writes. But after etcd is restored, versions go back.
func wentForward(before, after metav1.Object) bool {
	return workloads.Older(before.GetResourceVersion(), after.GetResourceVersion())
}

// Workload takes a change to a workload.
func (c *Changes) Workload(before, after *workloads.Workload) {
	roles := c.objects.RolesSelecting(cmp.Or(before, after))
	c.beforeWorkload(before, after, roles)
	switch {
	case after == nil:
		c.objects.DeleteWorkload(before.Key())
	case before == nil || wentForward(before, after):
		c.objects.PutWorkload(after)
	default:
		c.objects.SetWorkload(after)
	}
	switch {
	case before == nil || after == nil || before.UID != after.UID || after.DeletionTimestamp != nil || !maps.Equal(before.Labels, after.Labels),
		slices.ContainsFunc(roles, func(role *plimsoll.ScalingRole) bool { return !countsOf(role, before).Equal(countsOf(role, after)) }):
		c.Publish(Change{Workloads: present(before, after)})
	case !after.OnlyStatusDiffers(before) || c.statusMatters(before, after):
		c.Publish(Change{Workloads: present(after), Routine: true})
	}
	w := cmp.Or(after, before)
	c.related(w.Namespace, w.Kind.Kind, w.Name)
}

// related takes any change to an object that may be some role's related one.
func (c *Changes) related(namespace, kind, name string) {
	if roles := c.objects.RolesRelating(namespace, kind, name); len(roles) > 0 {
		c.Publish(Change{Roles: roles, Routine: true})
	}
}

// statusMatters reports whether an update of a workload's status could change anything for its roles.
func (c *Changes) statusMatters(before, after *workloads.Workload) bool {
	return slices.ContainsFunc(slices.Concat(c.objects.RolesSelecting(after), c.objects.RolesRunning(after)), func(role *plimsoll.ScalingRole) bool {
		// A correction may be waiting for the workload to settle.
		paced := role.Spec.OutOfBounds == plimsoll.OutOfBoundsCorrect && (role.Spec.ScaleDown != nil || role.Spec.ScaleUp != nil)
		// A new version closes the reservations on the old one, and shows those on itself to be open.
		stored := c.objects.Ledger(role.Namespace, role.Name)
		reserved := stored.Reserves(before.ResourceVersion) || stored.Reserves(after.ResourceVersion)
		return paced && before.Rollout != after.Rollout || stored.AwaitsPods() && before.Ready != after.Ready || reserved || mayReadStatus(role)
	})
}

func mayReadStatus(role *plimsoll.ScalingRole) bool { return expression.MayReadStatus(&role.Spec) }

// Owner takes a change to an object of a kind that expressions read as owner, or as related.
func (c *Changes) Owner(before, after *unstructured.Unstructured) {
	owner := cmp.Or(after, before)
	c.related(owner.GetNamespace(), owner.GetKind(), owner.GetName())
	change := Change{
		Workloads: c.objects.OwnedBy(owner.GroupVersionKind(), owner.GetNamespace(), owner.GetName()),
		Roles:     c.objects.RolesNamingOwners(owner.GetNamespace(), owner.GetKind()), Routine: true,
	}
	readsStatus := func(w *workloads.Workload) bool {
		return slices.ContainsFunc(c.objects.RolesSelecting(w), mayReadStatus)
	}
	if before == nil || after == nil || workloads.Digest(before) != workloads.Digest(after) ||
		slices.ContainsFunc(change.Roles, mayReadStatus) || slices.ContainsFunc(change.Workloads, readsStatus) {
		c.Publish(change)
	}
}

// Ledger takes a change to a ledger.
func (c *Changes) Ledger(before, after *ledger.Ledger) {
	key := client.ObjectKeyFromObject(cmp.Or(after, before))
	if after != nil && (before == nil || wentForward(before, after)) {
		c.objects.PutLedger(after)
	} else {
		c.objects.SetLedger(key, after)
	}
	c.Publish(Change{Roles: present(c.objects.Role(key.Namespace, key.Name)), Routine: true, Ledgers: []types.NamespacedName{key}})
}

// Record takes a change to the record of a Scaler.
func (c *Changes) Record(before, after *records.ScalerRecord) {
	record := client.ObjectKeyFromObject(cmp.Or(after, before))
	c.objects.SetRecord(record, after)
	change := Change{
		Scalers: []types.NamespacedName{record},
		Routine: before != nil && after != nil && slices.Equal(before.Roles, after.Roles) && reflect.DeepEqual(before.TargetRefs, after.TargetRefs),
	}
	if !change.Routine {
		// Every role that wants this name cares who has it.
		change.Roles = present(c.objects.Role(record.Namespace, record.Name))
		change.Workloads, change.OnlyName = c.objects.Holding(record.Namespace, record.Name), true
	}
	c.Publish(change)
}

// Template takes a change to a template.
func (c *Changes) Template(before, after *plimsoll.ScalingRoleTemplate) {
	c.objects.SetTemplate(cmp.Or(after, before).Name, after)
	if after != nil {
		c.Publish(Change{Templates: present(after), Routine: before != nil && before.UID == after.UID && before.Generation == after.Generation})
	}
}

// Namespace takes a change to a namespace.
func (c *Changes) Namespace(before, after *corev1.Namespace) {
	c.objects.SetNamespace(cmp.Or(after, before).Name, after)
	if after != nil && (before == nil || !maps.Equal(before.Labels, after.Labels)) {
		c.Publish(Change{Namespace: after.Name, Roles: c.objects.Roles(after.Name)})
	}
}

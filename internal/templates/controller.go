package templates

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/plimsoll-io/plimsoll/internal/bounds"
	"github.com/plimsoll-io/plimsoll/internal/host"
	"github.com/plimsoll-io/plimsoll/internal/inventory"
	"github.com/plimsoll-io/plimsoll/internal/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

type controller struct{ host *host.Host }

// Add adds two controllers: one for each installation's role, one for each template's status.
func Add(mgr manager.Manager, h *host.Host) error {
	c := controller{h}
	return errors.Join(
		host.AddController(mgr, h, "instances", c.reconcile,
			func(ctx context.Context, change host.Change, queue workqueue.TypedRateLimitingInterface[instance]) {
				for _, i := range c.touched(ctx, change) {
					queue.Add(i)
				}
			}),
		host.AddController(mgr, h, "templates", c.reconcileStatus, c.enqueueStatus),
	)
}

// touched lists the instances whose role may have to be made, changed or removed.
func (c controller) touched(ctx context.Context, change host.Change) (touched []instance) {
	if change.Routine {
		return nil
	}
	generated := func(roles []*plimsoll.ScalingRole) {
		for _, role := range roles {
			if i, ok := generatedFor(role); ok {
				touched = append(touched, i)
			}
		}
	}
	generated(change.Roles)
	for _, t := range change.Templates {
		touched = append(touched, c.instances(ctx, t, c.host.Inventory.Namespaces()...)...)
	}
	if len(change.Templates) > 0 {
		generated(c.host.Inventory.AllRoles())
	}
	if change.Namespace == "" && len(change.Workloads) == 0 {
		return touched
	}
	generated(c.host.Inventory.Roles(change.Namespace))
	for _, t := range c.host.Templates(ctx) {
		touched = append(touched, c.instances(ctx, t, change.Namespace)...)
		selection := inventory.Select(t.Spec.Role.Workloads)
		for _, w := range change.Workloads {
			if selection.Matches(w) {
				touched = append(touched, instanceOf(t, w))
			}
		}
	}
	return touched
}

// instances lists a template's installations in some namespaces.
func (c controller) instances(ctx context.Context, t *plimsoll.ScalingRoleTemplate, namespaces ...string) (found []instance) {
	selection, seen := inventory.Select(t.Spec.Role.Workloads), map[instance]bool{}
	for _, name := range namespaces {
		selected := c.host.Inventory.Selected(name, selection)
		if len(selected) == 0 {
			continue
		}
		if namespace := c.host.Namespace(ctx, name); namespace.DeletionTimestamp != nil || !covers(t, namespace.Labels) {
			continue
		}
		for _, w := range selected {
			if i := instanceOf(t, w); !seen[i] {
				found, seen[i] = append(found, i), true
			}
		}
	}
	return found
}

func (c controller) reconcile(ctx context.Context, i instance) (reconcile.Result, error) {
	// A deleted template's roles are left to the garbage collector, which honours orphaning.
	var t plimsoll.ScalingRoleTemplate
	namespace := c.host.Namespace(ctx, i.namespace)
	if err := c.host.Client.Get(ctx, client.ObjectKey{Name: i.template}, &t); err != nil || t.DeletionTimestamp != nil || namespace.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	// Workloads that cannot be seen are not known to be gone.
	if _, err := c.host.Kind(ctx, workloads.KindOf(t.Spec.Role.Workloads)); bounds.IsUnavailable(err) {
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	selection := inventory.Select(t.Spec.Role.Workloads)
	wanted := covers(&t, namespace.Labels) && slices.ContainsFunc(
		c.host.Inventory.Selected(i.namespace, inventory.Select(i.spec(&t).Workloads)),
		func(w *workloads.Workload) bool { return selection.Matches(w) && instanceOf(&t, w) == i })

	stored, name := i.find(&c.host.Inventory)
	var err error
	switch role := i.role(&t, name); {
	case !wanted && stored != nil:
		err = c.host.Client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID})
	case !wanted:
	case name == "":
		err = fmt.Errorf("other roles have all the names %v", i.names())
	case stored == nil:
		// The role that has the name may be another's, whose arrival would not bring us back.
		if err = c.host.Client.Create(ctx, role); apierrors.IsAlreadyExists(err) {
			return reconcile.Result{RequeueAfter: statusDelay}, nil
		}
	case !equality.Semantic.DeepEqual(stored.Spec, role.Spec) || !equality.Semantic.DeepEqual(stored.OwnerReferences, role.OwnerReferences):
		updated := stored.DeepCopy()
		updated.Spec, updated.OwnerReferences = role.Spec, role.OwnerReferences
		// What came between may be a change of status, which would not bring us back either.
		if err = c.host.Client.Update(ctx, updated); apierrors.IsConflict(err) {
			return reconcile.Result{RequeueAfter: statusDelay}, nil
		}
	}
	return reconcile.Result{}, host.Settled(err)
}

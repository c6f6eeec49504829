package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// kindWatcher describes the watch on a kind of workload.
type kindWatcher interface {
	Workloads(context.Context, schema.GroupKind) kinds.State
}

// generator keeps the role of each installation that a template finds.
type generator struct {
	objects *inventory.Inventory
	lookups *lookup.Lookups
	kinds   kindWatcher
	client  objectWriter
	status  statusWriter
}

func (c generator) Enqueue(change cluster.Change, after func(templates.Instance, time.Duration)) {
	for _, i := range c.touched(change) {
		after(i, 0)
	}
}

func (c generator) namespace(name string) templates.Namespace {
	return templates.NamespaceOf(name, c.objects.Namespace(name), c.lookups.OwnNamespace)
}

// touched lists the instances whose role may have to be made, changed or removed.
func (c generator) touched(change cluster.Change) (touched []templates.Instance) {
	for _, w := range change.Workloads {
		for _, t := range c.objects.TemplatesSelecting(w) {
			// An edit may make a template's match true.
			i := templates.InstanceOf(t, w)
			if role, _ := i.Find(c.objects); !change.Routine || role == nil && t.Spec.Role.Workloads.Match != "" {
				touched = append(touched, i)
			}
		}
	}
	if change.Routine {
		return touched
	}
	generated := func(roles []*plimsoll.ScalingRole) {
		for _, role := range roles {
			if i, ok := templates.GeneratedFor(role); ok {
				touched = append(touched, i)
			} else if templates.IsUnowned(role) {
				for _, t := range c.objects.Templates() {
					touched = append(touched, c.instances(t, role.Namespace)...)
				}
			}
		}
	}
	generated(change.Roles)
	for _, t := range change.Templates {
		touched = append(touched, c.instances(t, c.objects.Namespaces()...)...)
	}
	if len(change.Templates) > 0 {
		generated(c.objects.AllRoles())
	}
	if change.Namespace == "" {
		return touched
	}
	generated(c.objects.Roles(change.Namespace))
	for _, t := range c.objects.Templates() {
		touched = append(touched, c.instances(t, change.Namespace)...)
	}
	return touched
}

// instances lists a template's installations in some namespaces.
func (c generator) instances(t *plimsoll.ScalingRoleTemplate, namespaces ...string) (found []templates.Instance) {
	selection, seen := inventory.Select(t.Spec.Role.Workloads), map[templates.Instance]bool{}
	for _, name := range namespaces {
		selected := c.objects.Selected(name, selection)
		if len(selected) == 0 {
			continue
		}
		namespace := c.namespace(name)
		if namespace.Terminating || !templates.Covers(t, namespace) {
			continue
		}
		for _, w := range selected {
			i := templates.InstanceOf(t, w)
			if role, _ := i.Find(c.objects); !seen[i] && (role != nil || templates.MayCreate(t, namespace) && templates.MayMatch(t, w)) {
				found, seen[i] = append(found, i), true
			}
		}
	}
	return found
}

func (c generator) Reconcile(ctx context.Context, i templates.Instance) (time.Duration, error) {
	l, t := c.lookups.In(i.Namespace, lookup.Cached), c.objects.Template(i.Template)
	namespace, err := l.Namespace(ctx)
	// A deleted template's roles are left to the garbage collector, which honours orphaning.
	if err != nil || t == nil || t.DeletionTimestamp != nil || namespace.Terminating {
		return 0, err
	}
	// Workloads that cannot be seen are not known to be gone.
	if err := c.kinds.Workloads(ctx, workloads.KindOf(t.Spec.Role.Workloads)).Err; bounds.IsUnavailable(err) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	wanted, err := c.isWanted(ctx, l, t, i, namespace)
	if err != nil {
		return 0, err
	}
	return c.keep(ctx, t, i, namespace, wanted)
}

// isWanted reports whether an instance is to have a role. One that it has stays while the selector matches, whatever match says.
func (c generator) isWanted(ctx context.Context, l *lookup.Lookup, t *plimsoll.ScalingRoleTemplate, i templates.Instance, namespace templates.Namespace) (_ bool, err error) {
	if !templates.Covers(t, namespace) {
		return false, nil
	}
	selection := inventory.Select(t.Spec.Role.Workloads)
	stored, _ := i.Find(c.objects)
	for _, w := range c.objects.Selected(i.Namespace, inventory.Select(i.Spec(t, namespace).Workloads)) {
		if !selection.Matches(w) || templates.InstanceOf(t, w) != i {
			continue
		} else if stored != nil || t.Spec.Role.Workloads.Match == "" {
			return true, nil
		} else if w, err = l.ReadBy(ctx, w, &plimsoll.ScalingRole{Spec: t.Spec.Role}); err != nil || w != nil && templates.MayMatch(t, w) {
			return err == nil, err
		}
	}
	return false, nil
}

// keep makes, changes or deletes the role of an instance.
func (c generator) keep(ctx context.Context, t *plimsoll.ScalingRoleTemplate, i templates.Instance, namespace templates.Namespace, wanted bool) (time.Duration, error) {
	stored, name := i.Find(c.objects)
	var err error
	switch role, duplicate := i.Role(t, namespace, name, stored), i.Duplicate(c.objects); {
	case wanted && duplicate != nil:
		return statusDelay, ignoreStale(c.client.Delete(ctx, duplicate, client.Preconditions{UID: &duplicate.UID}))
	case !wanted && stored != nil && !templates.IsUnowned(stored):
		err = c.client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID})
	case !wanted, stored == nil && !templates.MayCreate(t, namespace):
	case name == "":
		err = fmt.Errorf("other roles have all the names %v", i.Names())
	case stored == nil:
		// The role that has the name may be another's, whose arrival would not bring us back.
		if err = c.client.Create(ctx, role); apierrors.IsAlreadyExists(err) {
			return statusDelay, nil
		}
	default:
		updated := stored.DeepCopy()
		updated.Spec, updated.OwnerReferences, updated.Annotations = role.Spec, role.OwnerReferences, labels.Merge(stored.Annotations, role.Annotations)
		if equality.Semantic.DeepEqual(stored, updated) {
			return 0, nil
		}
		// What came between may be a change of status, which would not bring us back either.
		if err = c.client.Update(ctx, updated); apierrors.IsConflict(err) {
			return statusDelay, nil
		}
	}
	return 0, ignoreStale(err)
}

package lookup

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// This file tells the guard quickly whether a write is any of its business.

// UnknownError means that a write cannot be judged, and that some roles are thought to concern it.
type UnknownError struct {
	error
	Roles []*plimsoll.ScalingRole
}

// Unknown makes an UnknownError.
func Unknown(cause error, roles []*plimsoll.ScalingRole) error { return UnknownError{cause, roles} }

func (e UnknownError) Unwrap() error { return e.error }

// KindOf returns the kind of a resource. It is absent if no role or template of the namespace names it.
func (l *Lookup) KindOf(ctx context.Context, resource schema.GroupResource) (*workloads.Kind, error) {
	var naming []*plimsoll.ScalingRole
	var unlisted error
	kind, err := l.cache.Resource(ctx, resource, func() (named []schema.GroupKind) {
		var index *inventory.Inventory
		index, unlisted = l.index(ctx)
		namespace, err := l.Namespace(ctx)
		unlisted, index = cmp.Or(unlisted, err), cmp.Or(index, l.objects)
		naming = index.Roles(l.namespace)
		for _, t := range index.Templates() {
			if templates.Covers(t, namespace) {
				naming = append(naming, &plimsoll.ScalingRole{ObjectMeta: t.ObjectMeta, Spec: templates.RoleIn(t, namespace)})
			}
		}
		naming = slices.DeleteFunc(naming, func(role *plimsoll.ScalingRole) bool {
			return workloads.KindOf(role.Spec.Workloads).Group != resource.Group
		})
		for _, role := range naming {
			named = append(named, workloads.KindOf(role.Spec.Workloads))
		}
		return named
	})
	if err = cmp.Or(err, unlisted); kind == nil && err != nil {
		return nil, UnknownError{err, naming}
	}
	return kind, nil
}

// Scaled returns the workload behind a Scale of some version. It is absent also if nothing could select it.
func (l *Lookup) Scaled(ctx context.Context, key workloads.Key, version string) (*workloads.Workload, error) {
	known := l.objects.Workload(key)
	if known != nil && known.ResourceVersion == version && l.current {
		return known, nil
	} else if l.current && !l.objects.HasRoles(l.namespace) && len(l.objects.Templates()) == 0 {
		return nil, nil
	}
	quickly, cancel := context.WithTimeout(ctx, quickRead)
	defer cancel()
	read, err := l.workload(quickly, key, true)
	if err == nil || known == nil {
		return read, err
	}
	roles, _, unlisted := l.RolesOf(ctx, bounds.Write{Before: known})
	if unlisted == nil {
		return nil, UnknownError{err, roles}
	}
	return nil, unlisted
}

// RolesOf lists the roles whose name or selector matches either form of a write's object, or that may have a
// group which it runs. Those that templates are about to generate are among them, and are listed again as generated.
func (l *Lookup) RolesOf(ctx context.Context, w bounds.Write) (roles, generated []*plimsoll.ScalingRole, err error) {
	namespace, unread := l.Namespace(ctx)
	if namespace.Terminating && unread == nil {
		return nil, nil, nil
	}
	index, err := l.index(ctx)
	// If the list has failed, the cache still gives a guess.
	index = cmp.Or(index, l.objects)
	add := func(role *plimsoll.ScalingRole) bool {
		isNew := role != nil && !slices.ContainsFunc(roles, func(r *plimsoll.ScalingRole) bool { return r.Name == role.Name })
		if isNew {
			roles = append(roles, role)
		}
		return isNew
	}
	for _, form := range w.Forms() {
		// A role may arrive in the cache at any moment. In this order it is found as pending, as stored, or as both.
		var pending []*plimsoll.ScalingRole
		for _, t := range index.TemplatesSelecting(form) {
			pending = append(pending, templates.Pending(t, form, namespace, index))
		}
		for _, role := range slices.Concat(index.RolesSelecting(form), l.running(ctx, index, form)) {
			add(role)
		}
		for _, role := range pending {
			if add(role) {
				generated = append(generated, role)
			}
		}
	}
	if err = cmp.Or(err, unread); err != nil {
		return nil, nil, UnknownError{err, roles}
	}
	return roles, generated, nil
}

// Enforcer returns the first of some roles that may refuse a direct write, or nil. It waits for nothing.
func (l *Lookup) Enforcer(roles []*plimsoll.ScalingRole) *plimsoll.ScalingRole {
	for _, role := range roles {
		if role.Spec.DirectWrites != plimsoll.DirectWritesWarn && !bounds.UnderAudit(role, l.objects.Ledger(l.namespace, role.Name), l.now) {
			return role
		}
	}
	return nil
}

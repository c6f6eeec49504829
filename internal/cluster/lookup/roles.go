package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// quickRead bounds a read on behalf of a workload that may well be unregistered.
const quickRead = time.Second

// index has the namespace's roles and all templates. kube-apiserver cannot be asked which of them
// select a workload, so it is the cache, or a list while that cannot be trusted.
func (l *Lookup) index(ctx context.Context) (*inventory.Inventory, error) {
	if l.current {
		return l.objects, nil
	}
	return l.listed.get("", func() (*inventory.Inventory, error) {
		listed, err, _ := l.listing.Do(l.namespace, func() (any, error) { return l.listRoles(ctx) })
		if err != nil {
			return nil, fmt.Errorf("the cache of roles is behind, and they cannot be listed: %w", err)
		}
		return listed.(*inventory.Inventory), nil
	})
}

func (l *Lookup) listRoles(ctx context.Context) (*inventory.Inventory, error) {
	// Other requests may be waiting for the same list.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*quickRead)
	defer cancel()
	var roles plimsoll.ScalingRoleList
	var all plimsoll.ScalingRoleTemplateList
	var errs [2]error
	l.Together([]func(){
		func() { errs[0] = l.api.List(ctx, &roles, client.InNamespace(l.namespace)) },
		func() { errs[1] = l.api.List(ctx, &all) },
	})
	listed := &inventory.Inventory{}
	for i := range roles.Items {
		listed.PutRole(&roles.Items[i])
	}
	for i := range all.Items {
		listed.SetTemplate(all.Items[i].Name, &all.Items[i])
	}
	return listed, cmp.Or(errs[:]...)
}

// Role implements bounds.Source.
func (l *Lookup) Role(ctx context.Context, namespace, name string) (*plimsoll.ScalingRole, error) {
	known := l.objects.Role(namespace, name)
	if l.level == Cached {
		return known, nil
	}
	return l.roles.get(name, func() (*plimsoll.ScalingRole, error) {
		// Most of a role is its status, which no decision reads. So its metadata is asked for first.
		if known != nil && l.current {
			var now metav1.PartialObjectMetadata
			now.SetGroupVersionKind(plimsoll.GroupVersion.WithKind("ScalingRole"))
			if err := l.api.Get(ctx, client.ObjectKeyFromObject(known), &now); err != nil {
				return nil, client.IgnoreNotFound(err)
			} else if SameRules(known, &now) {
				return known, nil
			}
		}
		return get[plimsoll.ScalingRole](ctx, l.api, namespace, name)
	})
}

// reread gives some roles of the index, and those of some other names, at the Lookup's level.
func (l *Lookup) reread(ctx context.Context, known []*plimsoll.ScalingRole, others ...string) (roles []*plimsoll.ScalingRole, err error) {
	names := sets.New(others...)
	for _, role := range known {
		names.Insert(role.Name)
	}
	for _, name := range sets.List(names) {
		role, err := l.Role(ctx, l.namespace, name)
		if err != nil {
			return nil, err
		} else if role != nil {
			roles = append(roles, role)
		}
	}
	return roles, nil
}

// RolesSelecting implements bounds.Source.
func (l *Lookup) RolesSelecting(ctx context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error) {
	index, err := l.index(ctx)
	if err != nil {
		return nil, err
	} else if l.level == Cached {
		return index.RolesSelecting(w), nil
	}
	roles, err := l.reread(ctx, index.RolesSelecting(w), l.candidates...)
	return slices.DeleteFunc(roles, func(role *plimsoll.ScalingRole) bool { return !inventory.Select(role.Spec.Workloads).Matches(w) }), err
}

// RolesRunning implements bounds.Source.
func (l *Lookup) RolesRunning(ctx context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error) {
	index, err := l.index(ctx)
	if err != nil {
		return nil, err
	}
	return l.reread(ctx, l.running(ctx, index, w))
}

// running leaves a role out only if the cache is known to have all of its counts.
func (l *Lookup) running(ctx context.Context, index *inventory.Inventory, w *workloads.Workload) []*plimsoll.ScalingRole {
	sure := index.RolesRunning(w)
	return slices.DeleteFunc(index.RolesRunBy(w), func(role *plimsoll.ScalingRole) bool {
		return l.current && !slices.Contains(sure, role) && !l.cache.Workloads(ctx, workloads.KindOf(role.Spec.Workloads)).Behind
	})
}

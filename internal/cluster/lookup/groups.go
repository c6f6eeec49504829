package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Workload implements bounds.Source.
func (l *Lookup) Workload(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	return l.workload(ctx, key, l.level == Live)
}

// Recent implements bounds.Source.
func (l *Lookup) Recent(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	return l.workload(ctx, key, !l.current)
}

func (l *Lookup) workload(ctx context.Context, key workloads.Key, live bool) (*workloads.Workload, error) {
	state := l.cache.Workloads(ctx, key.Kind)
	if state.Err != nil {
		return nil, state.Err
	} else if !live && !state.Behind {
		return l.objects.Workload(key), nil
	}
	return l.named.get(key, func() (*workloads.Workload, error) { return l.api.Workload(ctx, state.Kind, key.Namespace, key.Name) })
}

// WithContent completes a workload of which the cache has only the outline. That
// costs one read, since the cache keeps the content from then on. It gives nil if the workload is gone.
func (l *Lookup) WithContent(ctx context.Context, w *workloads.Workload) (*workloads.Workload, error) {
	if w.HasContent() {
		return w, nil
	}
	read, err := l.api.Workload(ctx, w.Kind, w.Namespace, w.Name)
	if read == nil {
		return nil, err
	}
	packed, err := read.Packed(true)
	if err != nil {
		return nil, err
	}
	l.objects.KeepContent(packed)
	return w.WithContentOf(read), nil
}

// ReadBy is WithContent if any of some roles needs that, and otherwise returns the workload as it is.
func (l *Lookup) ReadBy(ctx context.Context, w *workloads.Workload, roles ...*plimsoll.ScalingRole) (*workloads.Workload, error) {
	if w.HasContent() || !slices.ContainsFunc(roles, func(role *plimsoll.ScalingRole) bool { return expression.NeedsContent(&role.Spec) }) {
		return w, nil
	}
	return l.WithContent(ctx, w)
}

// Workloads implements bounds.Source.
func (l *Lookup) Workloads(ctx context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	state := l.cache.Workloads(ctx, workloads.KindOf(role.Spec.Workloads))
	if err := state.Serves(role.Spec.Workloads); err != nil {
		return nil, err
	} else if l.level == Live || state.Behind {
		return l.list(ctx, state.Kind, role)
	}
	cached, err := l.cachedWorkloads(ctx, role)
	if err != nil || l.level == Cached || role.Spec.Workloads.Name != "" {
		return cached, err
	}
	// An edit of the role may have brought in a group that no ledger has heard of. So RulesLive lists
	// until the cache has once agreed for this version of the role.
	version := agreement{uid: role.UID, generation: role.Generation}
	if _, agreed := l.agreed.Get(version); agreed {
		return cached, nil
	}
	stored, err := l.list(ctx, state.Kind, role)
	if err == nil && slices.EqualFunc(cached, stored, func(a, b *workloads.Workload) bool { return a.ResourceVersion == b.ResourceVersion }) {
		l.agreed.Add(version, nil)
	}
	return stored, err
}

func (l *Lookup) cachedWorkloads(ctx context.Context, role *plimsoll.ScalingRole) (_ []*workloads.Workload, err error) {
	spec := &role.Spec
	found := l.objects.Selected(l.namespace, inventory.Select(spec.Workloads))
	if !expression.NeedsContent(spec) {
		return found, nil
	}
	for i := range found {
		if found[i], err = l.WithContent(ctx, found[i]); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(found, func(w *workloads.Workload) bool { return w == nil }), nil
}

func (l *Lookup) list(ctx context.Context, kind *workloads.Kind, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	selection := inventory.Select(role.Spec.Workloads)
	if selection.Name != "" {
		w, err := l.workload(ctx, workloads.Key{Kind: selection.Kind, Namespace: l.namespace, Name: selection.Name}, true)
		if w == nil || !selection.Matches(w) {
			return nil, err
		}
		return []*workloads.Workload{w}, nil
	} else if _, selects := selection.Selector.Requirements(); !selects {
		return nil, nil
	}
	return l.selected.get(role.Name, func() ([]*workloads.Workload, error) {
		// Overlapping roles share a list, as long as it is no older than the ledger of each.
		return l.lists.get(fmt.Sprint(selection.Kind, " ", selection.Selector, " ", l.ledgersRead.Load()), func() ([]*workloads.Workload, error) {
			found, err := l.api.Workloads(ctx, kind, l.namespace, selection.Selector)
			slices.SortFunc(found, func(a, b *workloads.Workload) int { return cmp.Compare(a.Name, b.Name) })
			return slices.DeleteFunc(found, func(w *workloads.Workload) bool { return !selection.Matches(w) }), err
		})
	})
}

// Referenced implements bounds.Source.
func (l *Lookup) Referenced(ctx context.Context, ref workloads.Ref) (object *unstructured.Unstructured, err error) {
	if workloads.Builtin(ref.Kind.GroupKind()) != nil {
		return l.unpacked(ctx, ref.Key())
	}
	state := l.cache.Owners(ctx, ref.Kind)
	if state.Err != nil {
		return nil, state.Err
	} else if l.level == Cached && !state.Behind {
		obj, _, err := state.Store.GetByKey(l.namespace + "/" + ref.Name)
		object, _ = obj.(*unstructured.Unstructured)
		return object, err
	}
	return l.owners.get(ref.Key(), func() (*unstructured.Unstructured, error) { return l.api.Owner(ctx, state.Kind, l.namespace, ref.Name) })
}

// unpacked spares a second watch on all the cluster's StatefulSets or Deployments.
func (l *Lookup) unpacked(ctx context.Context, key workloads.Key) (*unstructured.Unstructured, error) {
	w, err := l.workload(ctx, key, l.level != Cached)
	if w != nil {
		w, err = l.WithContent(ctx, w)
	}
	if w == nil {
		return nil, err
	}
	object, err := w.Object()
	return &unstructured.Unstructured{Object: object}, err
}

// Driver implements bounds.Source. At every level it goes by the cache.
func (l *Lookup) Driver(_ context.Context, g *workloads.Group, scalers ...string) (*workloads.Driver, error) {
	return l.Autoscalers.Driver(g, scalers...), nil
}

// Pods implements bounds.Source. No cache has them, and they must not be newer than a cached count.
func (l *Lookup) Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error) {
	if l.level == Cached {
		return nil, ledger.ErrStale
	}
	return l.api.Pods(ctx, w)
}

var _ bounds.Source = &Lookup{}

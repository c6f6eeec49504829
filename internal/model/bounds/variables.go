package bounds

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// scope is a scope of expressions as it is in this role.
func (e *evaluation) scope(scope expression.Scope) expression.Scope {
	return expression.ScopeIn(&e.role.Object.Spec, scope)
}

// ofGroup gives the variables of an expression about one group.
func (e *evaluation) ofGroup(ctx context.Context, g *workloads.Group) expression.Variables {
	vars := e.variables(ctx, g.Holder).Of(g)
	vars.Autoscaler = func() (*workloads.Driver, error) {
		if driven := e.role.Ledger.Driven(g.Name, e.user); driven != nil {
			return driven.Driver, nil
		}
		scalers := []string{g.Name}
		if e.role.Object.Spec.ScalerMode == plimsoll.ScalerModePerRole {
			scalers = append(scalers, e.role.Name)
		}
		driver, err := e.Source.Driver(ctx, g, scalers...)
		return driver, e.note(err)
	}
	return vars
}

// note passes an error of the Source on, and keeps it if it may pass.
func (e *evaluation) note(err error) error {
	if err != nil && !IsUnavailable(err) {
		e.failed = err
	}
	return err
}

// variables gives expressions the owner that some objects share, and the object itself if there is one.
func (e *evaluation) variables(ctx context.Context, holders ...*workloads.Workload) expression.Variables {
	vars := expression.Variables{
		Budget:  e.budget,
		Related: func(names []string) (map[string]any, error) { return e.related(ctx, names, holders) },
		Workload: func() (map[string]any, error) {
			if len(holders) > 1 {
				return nil, fmt.Errorf("the groups are in several objects, such as %s and %s", holders[0].Name, holders[1].Name)
			}
			return e.content(holders[0])
		},
		SingleNode: func() (bool, error) {
			single, err := e.Source.SingleNode(ctx)
			return single, e.note(err)
		},
	}
	spec := e.role.Object.Spec.Workloads
	if vars.Owner = vars.Workload; spec.Counts == nil || spec.Owner != nil {
		vars.Owner = func() (map[string]any, error) {
			owned, err := withOwner(holders, spec.Owner)
			if err = cmp.Or(err, checkOwner(owned)); err != nil {
				return nil, err
			}
			owner, err := e.ownerOf(ctx, owned[0])
			if err != nil {
				return nil, e.note(err)
			} else if ref := owned[0].Owner(); owner == nil {
				return nil, fmt.Errorf("%s %s, the owner of %s, was not found", ref.Kind, ref.Name, owned[0].Name)
			}
			return owner.Object, nil
		}
	}
	return vars
}

// ownerOf returns the controller owner of a workload that has one, or nil if that is gone.
func (r *Resolver) ownerOf(ctx context.Context, w *workloads.Workload) (*unstructured.Unstructured, error) {
	owner, err := r.Source.Referenced(ctx, w.OwnerRef())
	// A manifest that was never applied has no UID to compare, nor has an owner that a role names.
	if uid := w.Owner().UID; owner == nil || owner.GetUID() != "" && uid != "" && owner.GetUID() != uid {
		return nil, err
	}
	return owner, nil
}

// holders lists the objects of the role's groups, each in the form that expressions see.
func (e *evaluation) holders() []*workloads.Workload {
	holders := workloads.Holders(e.role.Members)
	for i, w := range holders {
		// A group that is being dropped still has the old form.
		if e.proposes(w) {
			holders[i] = e.proposal.shown
		}
	}
	return holders
}

// content unpacks an object, and keeps the latest. The new form of a write has the counts that the
// role had before it.
func (e *evaluation) content(w *workloads.Workload) (object map[string]any, err error) {
	if e.unpacked == w {
		return e.object, nil
	} else if e.read == nil {
		e.read = expression.Reader(&e.role.Object.Spec)
	}
	if object, err = e.read(w); err != nil {
		return nil, err
	}
	if e.counts != nil && e.proposes(w) {
		for _, entry := range e.counts.Entries(object) {
			if before := e.countBefore(entry); before != entry.Replicas {
				entry.Set(object, before)
			}
		}
	}
	e.unpacked, e.object = w, object
	return object, nil
}

// withOwner gives some objects the controller owner that a role declares, if it declares one.
func withOwner(holders []*workloads.Workload, declared *plimsoll.Owner) ([]*workloads.Workload, error) {
	if declared == nil {
		return holders, nil
	}
	owned := slices.Clone(holders)
	for i, w := range holders {
		name := cmp.Or(declared.Name, w.Labels[declared.NameFromLabel])
		if name == "" {
			return holders, fmt.Errorf("%s %s has no label %s to name its owner", w.Kind.Kind, w.Name, declared.NameFromLabel)
		}
		copied := *w
		copied.OwnerReferences = []metav1.OwnerReference{{APIVersion: declared.APIVersion, Kind: declared.Kind, Name: name, Controller: new(true)}}
		owned[i] = &copied
	}
	return owned, nil
}

func checkOwner(groups []*workloads.Workload) error {
	if i := slices.IndexFunc(groups, func(w *workloads.Workload) bool { return w.Owner() == nil }); i >= 0 {
		return fmt.Errorf("%s %s has no controller owner", groups[i].Kind.Kind, groups[i].Name)
	}
	owner := groups[0].Owner()
	for _, w := range groups[1:] {
		if other := w.Owner(); other.UID != owner.UID || other.Name != owner.Name || other.Kind != owner.Kind {
			return fmt.Errorf("the groups %s and %s do not share an owner", groups[0].Name, w.Name)
		}
	}
	if isSecret(groups[0].OwnerRef()) {
		return fmt.Errorf("the owner of %s is a Secret, and Plimsoll reads none", groups[0].Name)
	}
	return nil
}

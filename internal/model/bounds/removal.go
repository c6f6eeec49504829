package bounds

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// judgeRemoval judges a deletion, or an edit that takes a group out of some roles.
func (p *Proposal) judgeRemoval(ctx context.Context, c *Change) (Verdict, error) {
	stateNow := func() constraints.State {
		state := p.Stored.State()
		state.Roles = slices.DeleteFunc(state.Roles, func(r constraints.Role) bool { return !slices.Contains(c.Roles, r.Name) })
		for i := range state.Roles {
			role := &state.Roles[i]
			p.lift(role, c)
			role.ConfirmRemoval = role.ConfirmRemoval && !p.handsOver(p.Stored.Role(role.Name), c.Group)
		}
		// The confirmation may arrive in the very edit that takes the group out.
		if p.After != nil && !ptr.Equal(c.Group.ConfirmationIn(p.After), c.Group.Confirmation()) {
			return editGroup(state, c.Group.Name, func(g *constraints.Group) { g.Confirmed = c.Group.ConfirmationIn(p.After) })
		}
		return state
	}
	request := constraints.Request{Group: c.Group.Name, Direct: true, User: p.User, Autoscaler: p.Autoscaler, Removal: true, Expected: p.Orphans}
	all := stateNow().Answer(request)
	// An entry that is dropped from an object which stays is not taken along by its owner.
	if (c.Group.Entry == nil || p.After == nil) && (all.Refused() || all.Audited != nil) {
		// The garbage collector has looked at the owner already, and may read kinds that Plimsoll may not.
		request.Expected = p.Orphans || p.Collected && p.Before.Owner() != nil
		for _, owned := range p.withOwners(c.Roles) {
			if request.Expected {
				break
			}
			var err error
			if request.Expected, err = p.ownerIsGoing(ctx, owned); err != nil {
				return Verdict{}, err
			}
		}
	}
	v, err := p.decide(ctx, p.Stored, request, c.Group, stateNow)
	if v.Action == Clamp {
		v.Action = Deny
	}
	return v, err
}

// handsOver reports whether the write moves a group between a product's entry and a fallback. That is no removal.
func (p *Proposal) handsOver(from *Role, g *workloads.Group) bool {
	return slices.ContainsFunc(p.Proposed.RolesOf(g.Name), func(to *Role) bool {
		a, b := from.Object, to.Object
		return p.Stored.Role(to.Name).Group(g.Name) == nil && (templates.OfProduct(a) && b.Spec.Workloads.Fallback || a.Spec.Workloads.Fallback && templates.OfProduct(b))
	})
}

// editGroup returns a state in which a group has been edited in each of its roles.
func editGroup(state constraints.State, name string, edit func(*constraints.Group)) constraints.State {
	for i := range state.Roles {
		groups := slices.Clone(state.Roles[i].Groups)
		if j := slices.IndexFunc(groups, func(g constraints.Group) bool { return g.Name == name }); j >= 0 {
			edit(&groups[j])
		}
		state.Roles[i].Groups = groups
	}
	return state
}

// withOwners gives the object once for each owner that it has: its controller, and those that some roles declare.
func (p *Proposal) withOwners(roles []string) (forms []*workloads.Workload) {
	object := []*workloads.Workload{p.Before}
	if p.Before.Owner() != nil {
		forms = append(forms, p.Before)
	}
	for _, name := range roles {
		if declared := p.Stored.Role(name).Object.Spec.Workloads.Owner; declared != nil {
			if owned, err := withOwner(object, declared); err == nil {
				forms = append(forms, owned...)
			}
		}
	}
	return forms
}

// ownerIsGoing reports whether an object's controller owner is known to be gone, or being deleted.
func (p *Proposal) ownerIsGoing(ctx context.Context, w *workloads.Workload) (bool, error) {
	err := checkOwner([]*workloads.Workload{w})
	if err == nil {
		var owner *unstructured.Unstructured
		if owner, err = p.resolver.ownerOf(ctx, w); err == nil {
			return owner == nil || owner.GetDeletionTimestamp() != nil, nil
		} else if !IsUnavailable(err) {
			return false, err
		}
	}
	p.Warnings = append(p.Warnings, text.Line(fmt.Sprintf("It is not known whether the owner of %s is going too: %v.", p.Before.Name, err)))
	return false, nil
}

package bounds

// This file judges several writes as one change before any is made, and lets those of a change that has passed through.

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Whole is the writes of one change, each to another object.
type Whole struct {
	Proposals []*Proposal
	// Verdicts runs parallel to Proposals, once they are judged.
	Verdicts []Verdict

	// changes has those of each proposal, as they were before it was judged.
	changes map[*Proposal][]Change
	// later is set while the rules that read the moment are left to the writes.
	later bool
	// resource is set if an operator makes the writes. declared then has the count in it that each is for, by the workload's name.
	resource *workloads.Workload
	declared map[string]ledger.Step
}

// ProposeWhole gathers what is needed to judge some writes together. It leaves out those that change nothing in any role.
func (r *Resolver) ProposeWhole(ctx context.Context, writes []Write) (*Whole, error) {
	w := &Whole{changes: map[*Proposal][]Change{}}
	r = r.on(r.Source)
	r.foreseen = writes
	for _, write := range writes {
		switch p, err := r.Propose(ctx, write); {
		case err != nil:
			return nil, err
		case p.Outdated && r.Live:
			return nil, ledger.ErrStale
		case len(p.Changes) > 0:
			p.whole, w.Proposals, w.changes[p] = w, append(w.Proposals, p), slices.Clone(p.Changes)
		}
	}
	return w, nil
}

// Judge judges each write with all the others made, and gives the strictest action. later leaves out the rules that read the moment.
func (w *Whole) Judge(ctx context.Context, later bool) (strictest Action, err error) {
	w.later, w.Verdicts = later, make([]Verdict, len(w.Proposals))
	for i, p := range w.Proposals {
		p.Changes = slices.Clone(w.changes[p])
		if w.Verdicts[i], err = p.Judge(ctx); err != nil {
			return Pass, err
		}
		strictest = max(strictest, w.Verdicts[i].Action)
	}
	return strictest, nil
}

// addOthers makes the changes of the other writes in one role. w may be nil.
func (w *Whole) addOthers(role *constraints.Role, own *Proposal) {
	for i := 0; w != nil && i < len(w.Proposals); i++ {
		p := w.Proposals[i]
		for _, c := range w.changes[p] {
			if p == own || !slices.Contains(c.Roles, role.Name) {
				continue
			}
			j := slices.IndexFunc(role.Groups, func(g constraints.Group) bool { return g.Name == c.Group.Name })
			if j < 0 {
				j, role.Groups = len(role.Groups), append(role.Groups, constraints.Group{Name: c.Group.Name, Replicas: c.Group.Replicas, Pods: &constraints.Pods{}})
			}
			switch g := &role.Groups[j]; {
			case c.Leaves && p.After == nil:
				g.Removed = true
			case c.Leaves && !g.Removed && !slices.ContainsFunc(w.changes[p], func(d Change) bool { return d.Dropped && d.Group.Name == g.Name }):
				role.Groups = slices.Delete(role.Groups, j, j+1)
			case !c.Leaves:
				c.makeIn(g)
			}
		}
	}
}

// Grant is a pass for one role's ledger.
type Grant struct {
	View *View
	Role *Role
	Pass ledger.Pass
}

// Grants gives what each role must store for the writes to get through. pass has all but the steps. judged is the same
// change as it was judged, if that was under other roles.
//
// What is clamped is not known beforehand, so a role with a group that will be gets none. Nor does a change of the first ordinal.
func (w *Whole) Grants(pass ledger.Pass, judged *Whole) (grants []Grant) {
	clamped, confirmed := map[string]bool{}, map[string]bool{}
	for i, p := range judged.Proposals {
		for _, c := range p.Changes {
			for _, role := range c.Roles {
				clamped[role] = clamped[role] || judged.Verdicts[i].Action >= Clamp || p.shift() != 0
			}
			confirmed[c.Group.Name] = confirmed[c.Group.Name] || c.Confirmed
		}
	}
	for _, p := range w.Proposals {
		for _, c := range w.changes[p] {
			step := w.declared[c.Group.Name]
			step.Group, step.From, step.To, step.Confirmed = c.Group.Name, c.Group.Replicas, c.Replicas, confirmed[c.Group.Name]
			if c.Leaves {
				step.Removes = c.Group.Holder.UID
			}
			for _, name := range c.Roles {
				if clamped[name] || !c.Leaves && step.From == step.To {
					continue
				}
				i := slices.IndexFunc(grants, func(g Grant) bool { return g.Role.Name == name })
				if i < 0 {
					i, grants = len(grants), append(grants, Grant{p.Stored, p.Stored.Role(name), pass})
				}
				grants[i].Pass.Steps = append(grants[i].Pass.Steps, step)
			}
		}
	}
	return grants
}

// Until gives the end of a pass that begins with the Resolver's view.
func (r *Resolver) Until(lasts time.Duration) metav1.Time { return metav1.NewTime(r.Now.Add(lasts)) }

// findPasses looks in each role of a change for a pass that covers it.
func (p *Proposal) findPasses(ctx context.Context, c *Change) error {
	if p.whole != nil || p.shift() != 0 {
		return nil
	}
	c.passes = map[string]ledger.Pass{}
	for _, name := range c.Roles {
		for _, pass := range p.Stored.Role(name).Ledger.OpenPasses() {
			i := slices.IndexFunc(pass.Steps, func(s ledger.Step) bool { return p.takes(c, pass, s) })
			if i >= 0 && pass.Release == "" {
				resource, err := p.resolver.Source.Workload(ctx, pass.Resource.In(p.Object().Namespace))
				if err != nil && !IsUnavailable(err) {
					return err
				} else if !pass.Steps[i].IsDeclared(resource) {
					continue
				}
			}
			if i >= 0 {
				c.passes[name], c.passedConfirmed = pass, c.passedConfirmed || pass.Steps[i].Confirmed
			}
		}
	}
	return nil
}

// takes reports whether a change is a step of a pass. Helm's is exactly that step, and an operator's any toward its end.
func (p *Proposal) takes(c *Change, pass ledger.Pass, s ledger.Step) bool {
	from, to := c.Group.Replicas, c.Replicas
	switch {
	case s.Group != c.Group.Name, pass.Release != "" && pass.User != p.User:
		return false
	case c.Leaves:
		return s.Removes == c.Group.Holder.UID && (pass.Release == "" || s.From == from)
	case pass.Release != "":
		return s.Removes == "" && s.From == from && s.To == to
	}
	return to >= min(from, s.To) && to <= max(from, s.To)
}

// lift takes from a role what it has judged already, or is to judge later.
func (p *Proposal) lift(role *constraints.Role, c *Change) {
	pass, passed := c.passes[role.Name]
	role.Passed = passed
	// A role that only reports has said its word, and an operator takes its own care of the moment.
	if p.whole != nil && p.whole.later || passed && (pass.Release == "" || !p.Role(role.Name).Enforces()) {
		role.Down, role.Up = role.Down.Without(constraints.Moment), role.Up.Without(constraints.Moment)
	}
	// A pass lifts the refusal to delete volumes only with a confirmation, which an operator's workload does not carry.
	if passed && (c.passedConfirmed || !p.Role(role.Name).Enforces() && pass.Record != "") {
		role.ConfirmRemoval = false
	}
}

// uninstalls reports whether the write is a part of helm uninstall.
func (p *Proposal) uninstalls() bool {
	for _, c := range p.Changes {
		for _, pass := range c.passes {
			if pass.Release != "" && pass.Record == "" {
				return true
			}
		}
	}
	return false
}

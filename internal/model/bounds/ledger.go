package bounds

import (
	"maps"
	"slices"
	"sync"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// This file sets a view beside the ledgers of its roles.

// ReservedState is State with the reservations that are open, but for those on the object ownHolder. A count
// that is about to come back from a stop has its room reserved too.
func (v *View) ReservedState(ownHolder string) constraints.State {
	var earlier []ledger.EarlierCount
	for _, role := range v.Roles {
		earlier = append(earlier, role.Ledger.Pending()...)
	}
	return v.reserved(ownHolder, earlier)
}

// RestoringState is ReservedState for the restore itself, whose groups share out the room that is kept for them.
func (v *View) RestoringState() constraints.State { return withoutDoubt(v.reserved("", nil)) }

func (v *View) reserved(ownHolder string, earlier []ledger.EarlierCount) constraints.State {
	state := v.State()
	for i, role := range v.Roles {
		reserved := role.Ledger.Reserved(ownHolder)
		for _, e := range earlier {
			if g := role.Group(e.Name); g != nil && g.Replicas < e.Replicas && !v.mayBeStopped(e.Name) && v.restores(e) {
				reserved[e.Name] = append(reserved[e.Name], e.Replicas)
			}
		}
		if len(reserved) == 0 {
			continue
		}
		groups := slices.Clone(role.Groups)
		for _, name := range slices.Sorted(maps.Keys(reserved)) {
			if j, ok := role.index[name]; ok {
				groups[j].Reserved = reserved[name]
			} else {
				// The group is being created.
				groups = append(groups, constraints.Group{Name: name, Reserved: reserved[name], Pods: &constraints.Pods{}})
			}
		}
		state.Roles[i].Groups = groups
	}
	return state
}

// AnyInFlight reports whether any role of the view has an open reservation.
func (v *View) AnyInFlight() bool {
	return slices.ContainsFunc(v.Roles, func(r *Role) bool { return len(r.Ledger.Reserved("")) > 0 })
}

// Coherent reports whether a view may be decided on: its roles agree with each other, and each with its ledger.
func (v *View) Coherent() bool {
	versions := map[string]string{}
	for _, role := range v.Roles {
		for _, g := range role.Members {
			if other, ok := versions[g.Name]; ok && other != g.Holder.ResourceVersion {
				return false
			}
			versions[g.Name] = g.Holder.ResourceVersion
		}
		if !role.Ledger.Fits(v.Live, role.Stopped) {
			return false
		}
	}
	return true
}

// Facts gives what a role's ledger needs to know of the view.
func (v *View) Facts(role *Role) ledger.Facts {
	restored := sync.OnceValue(func() map[string]bool {
		ready, steps := v.Restoration(role)
		for _, step := range steps {
			delete(ready, step.Group)
		}
		return ready
	})
	return ledger.Facts{
		Live: v.Live, Stop: role.Stop, StopUnknown: role.StopUnknown != "", HasLimit: len(role.Limits) > 0, Audit: role.Audit,
		ReadsLastStep: role.reads(constraints.InputLastStep), LastDown: role.Down.Last, LastUp: role.Up.Last,
		EmergencyFloor: role.EmergencyFloor, AuditIgnored: role.AuditIgnored != "",
		Of: func(group string) ledger.GroupFacts {
			return ledger.GroupFacts{
				InDoubt: role.InDoubt(group), MayBeStopped: v.mayBeStopped(group), Forbidden: v.Forbidden(group) != nil, Restored: restored()[group],
			}
		},
	}
}

func (v *View) mayBeStopped(group string) bool {
	return slices.ContainsFunc(v.RolesOf(group), func(r *Role) bool { return r.Stopped || r.StopUnknown != "" })
}

// restores reports whether a count is Plimsoll's to bring back. An operator that stopped a Forbidden group sets its count too.
func (v *View) restores(e ledger.EarlierCount) bool {
	return e.Replicas > 0 && (e.Stop == ledger.StopBySpec || v.Forbidden(e.Name) == nil)
}

// Restoration gives the groups whose earlier count can be restored now, and the steps that do it.
// Restoring happens once, so it waits while another role's stop or an unknown limit would clamp
// it away, and while a write in flight could still undo it.
func (v *View) Restoration(role *Role) (ready map[string]bool, steps []planner.Step) {
	pending := role.Ledger.Pending()
	if role.Stopped || len(pending) == 0 {
		return nil, nil
	}
	goal := planner.Goal{Aim: planner.AimRestore, Role: role.Name, Ranks: role.Ranks, Earlier: map[string]int32{}}
	state, ready := withoutDoubt(v.State()), map[string]bool{}
	for _, e := range pending {
		g, most := role.Group(e.Name), constraints.Request{Group: e.Name, Replicas: constraints.Unlimited, Unpaced: true}
		if g == nil || role.InDoubt(e.Name) || role.Ledger.InFlight(g) || v.mayBeStopped(e.Name) ||
			state.Answer(most).Cause.Reason == constraints.ReasonBoundsUnknown {
			continue
		}
		ready[e.Name] = true
		if v.restores(e) {
			goal.Groups, goal.Earlier[e.Name] = append(goal.Groups, e.Name), e.Replicas
		}
	}
	if len(goal.Groups) == 0 {
		return ready, nil
	}
	return ready, planner.Make(state, goal).Steps
}

// withoutDoubt drops the unknown limit that a failed match puts on a role which has no other. It
// would keep the groups that are known to be in the role at 0, to protect no limit.
func withoutDoubt(state constraints.State) constraints.State {
	for i, role := range state.Roles {
		if len(role.Limits) == 1 && role.Limits[0].Source == MatchField {
			state.Roles[i].Limits = nil
		}
	}
	return state
}

package bounds

import (
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Enforces reports whether the role may refuse or clamp a direct write.
func (r *Role) Enforces() bool {
	return !r.Audit && r.Object.Spec.DirectWrites != plimsoll.DirectWritesWarn
}

// Exempt lists the users whom any of a group's enforcing roles exempts, and reports whether one exempts autoscalers.
func (v *View) Exempt(group string) (users []string, autoscalers bool) {
	for _, role := range v.RolesOf(group) {
		if role.Enforces() {
			users, autoscalers = append(users, role.ExemptUsers...), autoscalers || role.ExemptAutoscalers
		}
	}
	slices.Sort(users)
	return slices.Compact(users), autoscalers
}

// Leeway gives the direct writes of a user to a group's count that Judge would let pass in any case.
func (v *View) Leeway(g *workloads.Group, user string, autoscaler bool) constraints.Leeway {
	state := v.State()
	for i, role := range v.Roles {
		state.Roles[i].Stopped = role.stops(g)
	}
	return v.leeway(state.For(user, autoscaler), g.Name)
}

// LeewayOfRunner is Leeway for the workload that runs a count for its operator, which must exist.
func (v *View) LeewayOfRunner(g *workloads.Group, user string, autoscaler bool) constraints.Leeway {
	state := v.State().For(user, autoscaler)
	if g.Runner.Replicas != g.Replicas {
		state = editGroup(state, g.Name, func(running *constraints.Group) { running.Replicas = g.Runner.Replicas })
	}
	l := v.leeway(state, g.Name)
	l.NoRemoval = false
	return l
}

// leeway follows enforce: a write passes if all the roles agree, or else if those that enforce do.
func (v *View) leeway(state constraints.State, group string) constraints.Leeway {
	if len(enforcing(state, v.Role, plimsoll.DirectWritesDeny, plimsoll.DirectWritesClamp).Roles) == 0 {
		return constraints.FullLeeway()
	} else if !slices.ContainsFunc(v.RolesOf(group), func(r *Role) bool { return !r.Audit && !r.Enforces() }) {
		return state.Leeway(group)
	}
	denying := enforcing(state, v.Role, plimsoll.DirectWritesDeny)
	return denying.Leeway(group).And(enforcing(state, v.Role, plimsoll.DirectWritesDeny, plimsoll.DirectWritesClamp).Leeway(group))
}

// stops reports whether the role's stop bounds a write to a group. An operator's stop leaves the count that is
// declared in its resource as it is, to come back to.
func (r *Role) stops(g *workloads.Group) bool {
	return r.Stopped && (g.Entry == nil || r.Stop == ledger.StopBySpec)
}

package bounds

import (
	"slices"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// View is some groups' roles, evaluated.
type View struct {
	Roles []*Role
	// Live is set if nothing in it came from a cache.
	Live        bool
	MaxReplicas int32
	ScalersOff  bool
	Now         time.Time
}

// State is the input of a decision, without reservations.
func (v *View) State() constraints.State {
	state := constraints.State{MaxReplicas: v.MaxReplicas, Now: v.Now}
	for _, role := range v.Roles {
		state.Roles = append(state.Roles, role.Role)
	}
	return state
}

// Forbidden returns the rule that forbids autoscaling a group, or nil.
func (v *View) Forbidden(group string) *constraints.Term {
	for _, role := range v.Roles {
		if i, ok := role.index[group]; ok && role.Groups[i].Forbidden != nil {
			return &constraints.Term{Bound: *role.Groups[i].Forbidden, Reason: constraints.ReasonAutoscalingForbidden, Role: role.Name, Group: group}
		}
	}
	return nil
}

// RolesOf lists the roles that have one of the groups.
func (v *View) RolesOf(groups ...string) (roles []*Role) {
	for _, role := range v.Roles {
		if slices.ContainsFunc(groups, func(name string) bool { return role.Group(name) != nil }) {
			roles = append(roles, role)
		}
	}
	return roles
}

// Role returns the role of a name, or nil.
func (v *View) Role(name string) *Role {
	if i := slices.IndexFunc(v.Roles, func(r *Role) bool { return r.Name == name }); i >= 0 {
		return v.Roles[i]
	}
	return nil
}

// Scalable lists the groups of a role that may be autoscaled, and that a Scaler could stand for.
func (v *View) Scalable(role *Role) []*workloads.Group {
	return slices.DeleteFunc(v.Allowed(role), func(g *workloads.Group) bool { return !g.Scalable() })
}

// Allowed lists the groups that a role allows to be autoscaled. It has none if it exempts autoscalers.
func (v *View) Allowed(role *Role) []*workloads.Group {
	if role.ExemptAutoscalers {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(role.Members), func(g *workloads.Group) bool { return v.Forbidden(g.Name) != nil })
}

// Group returns the group of a name, or nil.
func (v *View) Group(name string) *workloads.Group {
	for _, role := range v.Roles {
		if g := role.Group(name); g != nil {
			return g
		}
	}
	return nil
}

// GroupsIn lists the groups that an object holds, each once.
func (v *View) GroupsIn(w *workloads.Workload) (groups []*workloads.Group) {
	listed := map[string]bool{}
	for _, role := range v.Roles {
		for _, g := range role.GroupsIn(w) {
			if !listed[g.Name] {
				groups, listed[g.Name] = append(groups, g), true
			}
		}
	}
	return groups
}

// Advance moves the view on to the version of an object that a write has made.
func (v *View) Advance(written *workloads.Workload) {
	for _, role := range v.Roles {
		for _, g := range role.GroupsIn(written) {
			if i, next := role.index[g.Name], g.In(written); next != nil {
				role.Members[i], role.Groups[i].Replicas = next, next.Replicas
			}
		}
	}
}

// Package states builds inputs for the tests of the decision and the planner.
package states

import (
	"slices"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Unknown is a bound whose expression has failed.
var Unknown = []constraints.Bound{{Unknown: "no such key"}}

// At makes known bounds.
func At(values ...int32) (bounds []constraints.Bound) {
	for _, v := range values {
		bounds = append(bounds, constraints.Bound{Value: v})
	}
	return bounds
}

// Counts makes the groups a, b, c and so on.
func Counts(replicas ...int32) (groups []constraints.Group) {
	for i, n := range replicas {
		groups = append(groups, constraints.Group{Name: string(rune('a' + i)), Replicas: n})
	}
	return groups
}

// One makes a state of one role, named r.
func One(role constraints.Role) constraints.State {
	role.Name = "r"
	return constraints.State{Roles: []constraints.Role{role}}
}

// With returns a copy of a state in which a group has another count.
func With(s constraints.State, group string, replicas int32) constraints.State {
	s.Roles = slices.Clone(s.Roles)
	for i := range s.Roles {
		s.Roles[i].Groups = slices.Clone(s.Roles[i].Groups)
		for j := range s.Roles[i].Groups {
			if g := &s.Roles[i].Groups[j]; g.Name == group {
				g.Replicas = replicas
			}
		}
	}
	return s
}

package planner

import (
	"slices"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// part is a group that a plan may move.
type part struct {
	name           string
	rank           int
	current, count int64
	own            Range
	// least is where an unknown floor holds the group, even against a limit.
	least int64
	pools []*pool
}

// pool is one role's bounds on the sum of some parts.
type pool struct {
	Range
	parts []*part
	sum   int64
	// ceiling is the limit, except that a sum past int32 is not made to shrink for that alone.
	ceiling int64
}

// draft is a plan in the making. It learns every bound by asking the decision.
type draft struct {
	goal Goal
	// judge is the state in which the decision is asked about each step.
	judge   constraints.State
	parts   []*part
	pools   []*pool
	terms   []constraints.Term
	cluster constraints.Term
}

func newDraft(s constraints.State, goal Goal) *draft {
	p := &draft{goal: goal, judge: forSteps(s, goal), cluster: clusterCap(s)}
	byName := map[string]*part{}
	for _, role := range s.Roles {
		for _, g := range role.Groups {
			if role.Name == goal.Role && slices.Contains(goal.Groups, g.Name) {
				byName[g.Name] = p.addPart(s, g)
			}
		}
	}
	for _, role := range s.Roles {
		p.addPool(role, byName)
	}
	if s.MaxReplicas > 0 {
		p.terms = append(p.terms, p.cluster)
	}
	return p
}

// bounded asks the decision about the bounds alone.
func bounded(s constraints.State, group string, replicas int32) constraints.Decision {
	return s.Answer(constraints.Request{Group: group, Replicas: replicas, Unpaced: true})
}

// addPart asks the decision about a group as if its roles had no known bound on a sum.
func (p *draft) addPart(s constraints.State, g constraints.Group) *part {
	current := count(int64(g.Replicas))
	var alone constraints.State
	for _, role := range s.Roles {
		i := slices.IndexFunc(role.Groups, func(other constraints.Group) bool { return other.Name == g.Name })
		if i < 0 {
			continue
		}
		own := role.Groups[i]
		own.DeletesVolumes = false
		own.Floors = p.goal.loosenAll(own.Floors, constraints.Term{Role: role.Name}, current)
		own.Limits = p.goal.loosenAll(own.Limits, constraints.Term{Role: role.Name, Upper: true}, current)
		role.Floors, role.Limits = unknownOf(role.Floors), unknownOf(role.Limits)
		role.Groups, role.EmergencyFloor = []constraints.Group{own}, 0
		alone.Roles = append(alone.Roles, role)
	}
	least, most := bounded(alone, g.Name, 0), bounded(alone, g.Name, constraints.Unlimited)
	member := &part{
		name: g.Name, rank: p.goal.Ranks[g.Name], current: int64(current), count: int64(current),
		own: Range{Floor: least.Floor, Limit: most.Limit, FloorCause: least.Cause, LimitCause: most.Cause},
	}
	for _, t := range least.Terms {
		if t.Group != "" {
			p.terms = append(p.terms, t)
		}
		if t.Unknown != "" && !t.Upper && !t.Suspended {
			member.least = int64(min(current, least.Floor))
		}
	}
	p.parts = append(p.parts, member)
	return member
}

// addPool asks the decision about a role as if its parts were one group, which has no name.
func (p *draft) addPool(role constraints.Role, byName map[string]*part) {
	sum := &pool{Range: Range{Limit: constraints.Unlimited}}
	var others []constraints.Group
	for _, g := range role.Groups {
		if member := byName[g.Name]; member != nil {
			sum.parts, member.pools, sum.sum = append(sum.parts, member), append(member.pools, sum), sum.sum+member.count
		} else {
			others = append(others, g)
		}
	}
	if len(sum.parts) == 0 {
		return
	}
	role.Groups = slices.Concat(others, []constraints.Group{{Replicas: count(sum.sum)}})
	for _, t := range bounded(constraints.State{Roles: []constraints.Role{role}}, "", 0).Terms {
		p.terms = append(p.terms, t)
		// Stops and unknown bounds hold each part, and are in its own range.
		if t.Unknown == "" && t.Reason != constraints.ReasonStopped && !t.Suspended {
			t.Effective = p.goal.loosen(count(int64(t.Value)-t.Others), t, count(sum.sum))
			sum.tighten(t)
		}
	}
	if sum.ceiling = int64(sum.Limit); sum.Limit == constraints.Unlimited {
		sum.ceiling = max(sum.sum, constraints.Unlimited)
	}
	p.pools = append(p.pools, sum)
}

// loosen gives the value at which a plan keeps a term. One that it is not to satisfy is only
// kept from getting worse than it is at the count held now.
func (g Goal) loosen(value int32, t constraints.Term, held int32) int32 {
	switch {
	case g.enforces(t):
		return value
	case t.Upper:
		return max(value, held)
	default:
		return min(value, held)
	}
}

// loosenAll loosens the bounds of one group, which are all of a kind.
func (g Goal) loosenAll(bounds []constraints.Bound, kind constraints.Term, held int32) []constraints.Bound {
	bounds = slices.Clone(bounds)
	for i := range bounds {
		bounds[i].Value = g.loosen(bounds[i].Value, kind, held)
	}
	return bounds
}

// enforces reports whether the plan is to satisfy a term.
func (g Goal) enforces(t constraints.Term) bool {
	switch g.Aim { //nolint:exhaustive // the rest follows
	case AimInBounds:
		return t.Role == g.Role && t.Reason != constraints.ReasonEmergency
	case AimEmergency:
		return t.Role == g.Role && t.Reason == constraints.ReasonEmergency
	}
	// Only AimEmergency raises to an emergency floor, since only it heeds the limits that Audit suspends.
	return !t.Shared && t.Reason != constraints.ReasonEmergency && (g.Aim != AimRestore || !t.Upper)
}

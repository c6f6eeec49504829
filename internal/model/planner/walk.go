package planner

import (
	"cmp"
	"slices"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// walk is a plan's steps as far as the decision grants them.
type walk struct {
	steps []Step
	total int32
	// obstacle is what cut the first step short, if anything did.
	obstacle constraints.Term
	// rules are the step rules that took part, and confirmed the groups whose confirmation did.
	rules     []constraints.Term
	confirmed []string
	needsPods bool
}

// walk spreads a total, and puts each step to the decision in the state that the steps before it
// leave. So whatever the decision knows holds for a plan too, though spreading does not know it.
func (p *draft) walk(total int32, paced bool) (w walk) {
	p.spread(total)
	planned, s := p.steps(), p.judge
	parts := map[string]*part{}
	for _, member := range p.parts {
		parts[member.name] = member
		member.set(member.current)
	}
	// asked is how many more replicas may go before that is Plimsoll's own doing.
	var asked int64
	if p.goal.Aim == AimTotal {
		asked = p.total() - int64(total)
	}
	for _, step := range planned {
		member := parts[step.Group]
		if slices.Contains(p.goal.Held, step.Group) {
			continue
		}
		from := count(member.count)
		if p.goal.Aim != AimStop {
			d := s.Answer(constraints.Request{
				Group: step.Group, Replicas: step.Replicas, Direct: true, User: p.goal.User, Autoscaler: p.goal.Autoscaler,
				Unpaced: !paced, Unasked: int64(from-step.Replicas) > asked,
			})
			w.obstacle, w.needsPods = cmp.Or(w.obstacle, d.Cause), w.needsPods || d.NeedsPods
			w.rules = append(w.rules, slices.DeleteFunc(d.Terms, func(t constraints.Term) bool { return t.Why == "" })...)
			if d.Confirmed {
				w.confirmed = append(w.confirmed, step.Group)
			}
			// A step rule may have a group at 0 come back with more than its share.
			if from > 0 || d.Cause.Why == "" {
				d.Granted = min(max(d.Granted, min(from, step.Replicas)), max(from, step.Replicas))
			}
			step.Replicas, asked = d.Granted, asked-max(int64(from-d.Granted), 0)
		}
		if step.Replicas != from {
			member.set(int64(step.Replicas))
			w.steps, s = append(w.steps, step), After(s, step)
		}
	}
	w.total = count(p.total())
	return w
}

// After returns the state in which the next step of the same request is decided.
func After(s constraints.State, step Step) constraints.State {
	s.Roles = slices.Clone(s.Roles)
	for i := range s.Roles {
		role := &s.Roles[i]
		if j := slices.IndexFunc(role.Groups, func(g constraints.Group) bool { return g.Name == step.Group }); j >= 0 {
			role.Groups = slices.Clone(role.Groups)
			g := &role.Groups[j]
			g.Replicas, g.Moved, g.Reserved = step.Replicas, g.Moved+step.Replicas-g.Replicas, nil
		}
	}
	return s
}

// forSteps leaves out of a state what spreading has settled for several groups together, and the
// decision would settle otherwise for each alone: the cluster's cap, which gives way to a floor on
// a sum, and floors that the same role's limits overrule. A role that is by itself, with nothing
// in its way, may also dip below a floor for one step, where its limit leaves no other order.
func forSteps(s constraints.State, goal Goal) constraints.State {
	unhindered := len(s.Roles) == 1 && len(goal.Held) == 0 && s.Roles[0].Down == (constraints.StepRules{}) && s.Roles[0].Up == (constraints.StepRules{}) &&
		!slices.ContainsFunc(s.Roles[0].Groups, func(g constraints.Group) bool { return len(g.Reserved) > 0 })
	s.MaxReplicas, s.Roles = 0, slices.Clone(s.Roles)
	for i := range s.Roles {
		role := &s.Roles[i]
		role.Groups = slices.Clone(role.Groups)
		for j := range role.Groups {
			// A correction is no person's doing, and uses up a confirmation only to delete volumes.
			if role.Groups[j].Moved = goal.Moved[role.Groups[j].Name]; goal.Aim != AimTotal && !role.Groups[j].DeletesVolumes {
				role.Groups[j].Confirmed = nil
			}
		}
		role.Limits = slices.DeleteFunc(slices.Clone(role.Limits), func(b constraints.Bound) bool { return b.Value == constraints.Unlimited })
		for _, limit := range role.Limits {
			if limit.Unknown == "" && !role.Audit {
				role.EmergencyFloor = min(role.EmergencyFloor, limit.Value)
			}
		}
		if unhindered || len(role.Groups) > 1 && Conflict(constraints.State{Roles: []constraints.Role{*role}}) != "" {
			// keepReady needs the floor on the sum.
			if !role.Down.KeepFloor {
				role.Floors = unknownOf(role.Floors)
			}
			for j := range role.Groups {
				role.Groups[j].Floors = unknownOf(role.Groups[j].Floors)
			}
		}
	}
	return s
}

func unknownOf(bounds []constraints.Bound) []constraints.Bound {
	return slices.DeleteFunc(slices.Clone(bounds), func(b constraints.Bound) bool { return b.Unknown == "" })
}

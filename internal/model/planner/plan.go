// Package planner answers what the decision cannot, which is about one group at a time: how to
// spread a change over several, and which counts the declared bounds leave them.
//
// Like the decision it is pure, and trusts no input to be valid.
package planner

import (
	"slices"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Aim is what a plan is for.
type Aim int

const (
	// AimTotal spreads Goal.Total over the groups, as far as the bounds allow.
	AimTotal Aim = iota
	// AimInBounds moves to the nearest counts inside the role's own bounds. Other roles can
	// hold the move back, but are not corrected.
	AimInBounds
	// AimEmergency raises the groups to the role's emergency floor, and lowers none.
	AimEmergency
	// AimStop takes the groups to 0.
	AimStop
	// AimRestore raises the groups to Goal.Earlier, clamped to the bounds, and lowers none.
	AimRestore
)

// Goal asks for a change to several groups of one role.
type Goal struct {
	Aim  Aim
	Role string
	// Groups are those that may move.
	Groups []string
	// Held are those of them that cannot be written now. They get their share, but no step.
	Held []string
	// Ranks orders them: the lowest grows first and shrinks last.
	Ranks   map[string]int
	Total   int32
	Earlier map[string]int32
	// User asks, and Autoscaler is set if that is one. Moved says how far the request has moved each group already.
	User       string
	Autoscaler bool
	Moved      map[string]int32
}

// Step gives one group a new count.
type Step struct {
	Group    string
	Replicas int32
}

// Plan is the answer to a Goal.
type Plan struct {
	// Decision is about the sum of the groups. Only AimTotal can be refused, but any has the
	// Cause that cut a step short.
	constraints.Decision
	// Steps lead there in an order that may be cut short anywhere: no step passes a limit,
	// and none breaks a floor unless a group can come inside its limit in no other way.
	Steps []Step
	// ConfirmedGroups are those whose step took a confirmation.
	ConfirmedGroups []string
}

// Make spreads a change over groups.
//
// Every group first comes inside its own bounds. From there all move the same way. They
// grow by rank, each up to its limit, evenly among equals and ties by name, and they shrink
// in reverse. The decision then has the last word on each step.
func Make(s constraints.State, goal Goal) Plan {
	if s = s.For(goal.User, goal.Autoscaler); goal.Aim == AimEmergency {
		// Audit is for the writes of others, so an emergency keeps to the limits that it suspends.
		s.Roles = slices.Clone(s.Roles)
		for i := range s.Roles {
			s.Roles[i].Audit = false
		}
	}
	var plan Plan
	first := true
	plan.Decision = s.WithAudit(func(s constraints.State) constraints.Decision {
		d, walk := newDraft(s, goal).decide()
		if first {
			plan.Steps, plan.ConfirmedGroups, first = walk.steps, walk.confirmed, false
		}
		return d
	})
	return plan
}

func (p *draft) decide() (constraints.Decision, walk) {
	if p.goal.Aim != AimTotal {
		w := p.walk(0, p.goal.Aim == AimInBounds)
		return constraints.Decision{Requested: w.total, Granted: w.total, Cause: w.obstacle, NeedsPods: w.needsPods}, w
	}
	d := constraints.Decision{Requested: p.goal.Total, Floor: p.walk(0, false).total, Limit: p.walk(constraints.Unlimited, false).total}
	w := p.walk(d.Requested, true)
	d.Granted, d.Terms, d.NeedsPods, d.Confirmed = w.total, slices.Concat(p.terms, w.rules), w.needsPods, len(w.confirmed) > 0
	// As for one group, what cut a step short is the reason only if it kept the total from the request.
	if up := d.Granted < d.Requested; d.Refused() && w.obstacle.Reason != "" && w.obstacle.Upper == up {
		d.Cause = p.listed(w.obstacle)
	} else if d.Refused() {
		p.spread(d.Requested)
		d.Cause = p.obstacle(up)
	}
	return d, w
}

// spread moves the parts from their current counts to the goal. Only AimTotal heeds total.
func (p *draft) spread(total int32) {
	if p.goal.Aim == AimStop {
		for _, member := range p.parts {
			member.set(0)
		}
		return
	}
	for _, member := range p.parts {
		next := max(member.current, int64(member.own.Floor))
		// A stop by another role is that role's to carry out.
		if p.goal.Aim == AimTotal || member.own.LimitCause.Reason != constraints.ReasonStopped {
			next = min(next, int64(member.own.Limit))
		}
		member.set(next)
	}
	p.comeUnderLimits()
	if p.goal.Aim == AimRestore {
		grow(p.parts, constraints.Unlimited, func(m *part) int64 { return min(p.capped(m), int64(p.goal.Earlier[m.name])) })
	}
	for _, sum := range p.pools {
		// The cluster's cap gives way to a floor, but only where nothing else will do.
		grow(sum.parts, int64(sum.Floor)-sum.sum, p.capped)
		grow(sum.parts, int64(sum.Floor)-sum.sum, func(m *part) int64 { return int64(m.own.Limit) })
	}
	if p.goal.Aim == AimTotal {
		grow(p.parts, int64(total)-p.total(), p.capped)
		shrink(p.parts, p.total()-int64(total), (*part).slack)
	}
}

// comeUnderLimits makes every sum obey its limit, giving up as little as it can: first what
// no floor needs, then floors that were not met before, and only then floors that were.
func (p *draft) comeUnderLimits() {
	rooms := []func(*part) int64{
		(*part).slack,
		func(m *part) int64 { return m.count - int64(m.own.Floor) },
		func(m *part) int64 { return m.count - m.current },
		func(m *part) int64 { return m.count - m.least },
	}
	if p.goal.Aim == AimRestore {
		rooms = rooms[2:3]
	}
	for _, sum := range p.pools {
		for _, room := range rooms {
			shrink(sum.parts, -sum.headroom(), room)
		}
	}
}

func (p *draft) capped(m *part) int64 {
	return int64(min(m.own.Limit, max(p.cluster.Effective, m.own.Floor)))
}

func (p *draft) total() (total int64) {
	for _, member := range p.parts {
		total += member.count
	}
	return total
}

// obstacle finds the term that kept the total from going further up, or down.
func (p *draft) obstacle(up bool) constraints.Term {
	var candidates []constraints.Term
	for _, member := range p.parts {
		switch {
		case !up && member.own.Floor > 0:
			candidates = append(candidates, member.own.FloorCause)
		case up && member.count >= int64(member.own.Limit):
			candidates = append(candidates, member.own.LimitCause)
		case up && member.count >= p.capped(member):
			candidates = append(candidates, p.cluster)
		}
	}
	// These say more than a sum that happens to be at its bound as well.
	for _, t := range candidates {
		if t.Reason == constraints.ReasonStopped || t.Reason == constraints.ReasonBoundsUnknown {
			return p.listed(t)
		}
	}
	for _, sum := range p.pools {
		switch {
		case up && sum.headroom() <= 0:
			return sum.LimitCause
		case !up && sum.Floor > 0 && sum.sum <= int64(sum.Floor):
			return sum.FloorCause
		}
	}
	if len(candidates) == 0 {
		return constraints.Term{Reason: constraints.ReasonHardLimit, Role: p.goal.Role, Upper: up}
	}
	return candidates[0]
}

// listed finds a term among the draft's own. One that a part met by itself lacks the counts of
// the other parts.
func (p *draft) listed(t constraints.Term) constraints.Term {
	for _, known := range p.terms {
		if known.Bound == t.Bound && known.Reason == t.Reason && known.Role == t.Role && known.Group == t.Group && known.Upper == t.Upper {
			return known
		}
	}
	return t
}

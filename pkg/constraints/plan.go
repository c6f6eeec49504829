package constraints

import "slices"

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
	Aim Aim
	// Role is the role whose ranks order the groups.
	Role string
	// Groups are those that may move.
	Groups  []string
	Total   int32
	Earlier map[string]int32
}

// Step gives one group a new count.
type Step struct {
	Group    string
	Replicas int32
}

// Plan is the answer to a Goal.
type Plan struct {
	// Decision is about the sum of the groups. Only AimTotal can be refused.
	Decision
	// Steps lead there in an order that may be cut short anywhere: no step passes a limit,
	// and none breaks a floor unless a group can come inside its limit in no other way.
	Steps []Step
}

// Plan spreads a change over groups.
//
// Every group first comes inside its own bounds. From there all move the same way. They
// grow by rank, each up to its limit, evenly among equals and ties by name, and they shrink
// in reverse. The groups that move must have no reservations.
func (s State) Plan(goal Goal) Plan {
	p := s.newPlanner(goal)
	p.run()
	plan := Plan{Steps: p.steps()}
	if goal.Aim == AimTotal {
		plan.Decision = s.withAudit(func(s State) Decision { return s.decideTotal(goal) })
	} else {
		plan.Requested, plan.Granted = count(p.total()), count(p.total())
	}
	return plan
}

func (s State) decideTotal(goal Goal) Decision {
	reach := func(total int32) *planner {
		goal.Total = total
		p := s.newPlanner(goal)
		p.run()
		return p
	}
	requested := goal.Total
	p := reach(requested)
	d := Decision{
		Requested: requested, Granted: count(p.total()), Terms: p.terms,
		Floor: count(reach(0).total()), Limit: count(reach(Unlimited).total()),
	}
	if d.Refused() {
		d.Cause = p.obstacle(d.Granted < requested)
	}
	return d
}

// part is a group that a plan may move.
type part struct {
	name           string
	rank           int
	current, count int64
	own            interval
	// least is where an unknown floor holds the group, even against a limit.
	least int64
	pools []*pool
}

// pool is one role's bounds on the sum of some parts.
type pool struct {
	interval
	parts []*part
	sum   int64
	// ceiling is the limit, except that a sum past int32 is not made to shrink for that alone.
	ceiling int64
}

type planner struct {
	goal    Goal
	parts   []*part
	pools   []*pool
	terms   []Term
	cluster Term
}

func (s State) newPlanner(goal Goal) *planner {
	p := &planner{goal: goal, cluster: Term{Effective: Unlimited}}
	byName := map[string]*part{}
	for _, g := range s.role(goal.Role).Groups {
		if slices.Contains(goal.Groups, g.Name) {
			held := int64(count(int64(g.Replicas)))
			byName[g.Name] = &part{name: g.Name, rank: g.Rank, current: held, count: held}
			p.parts = append(p.parts, byName[g.Name])
		}
	}
	ownTerms := map[*part][]Term{}
	for _, role := range s.Roles {
		terms, held := role.terms(func(name string) bool { return byName[name] != nil })
		sum := &pool{interval: interval{limit: Unlimited}, sum: held}
		for _, g := range role.Groups {
			if member := byName[g.Name]; member != nil {
				sum.parts, member.pools = append(sum.parts, member), append(member.pools, sum)
			}
		}
		for _, t := range terms {
			switch member := byName[t.Group]; {
			case member != nil:
				if !goal.enforces(t) {
					t.excuse(member.current)
				}
				ownTerms[member] = append(ownTerms[member], t)
			case t.Unknown != "" || t.Reason == ReasonStopped:
				for _, member := range sum.parts {
					ownTerms[member] = append(ownTerms[member], t)
				}
			case !t.Suspended:
				if !goal.enforces(t) {
					t.excuse(held)
				}
				sum.tighten(t)
			}
			p.terms = append(p.terms, t)
		}
		if sum.ceiling = int64(sum.limit); sum.limit == Unlimited {
			sum.ceiling = max(held, Unlimited)
		}
		p.pools = append(p.pools, sum)
	}
	for _, member := range p.parts {
		member.own = narrow(ownTerms[member], count(member.current))
		unknownFloor := func(t Term) bool { return t.Unknown != "" && !t.Upper && !t.Suspended }
		if slices.ContainsFunc(ownTerms[member], unknownFloor) {
			member.least = min(member.current, int64(member.own.floor))
		}
	}
	if s.MaxReplicas > 0 {
		p.cluster = s.capTerm()
		p.terms = append(p.terms, p.cluster)
	}
	return p
}

// enforces reports whether the plan is to satisfy a term. It only keeps the others from
// getting worse.
func (g Goal) enforces(t Term) bool {
	switch g.Aim {
	case AimInBounds:
		return t.Role == g.Role && t.Reason != ReasonEmergency
	case AimEmergency:
		return t.Role == g.Role && t.Reason == ReasonEmergency
	case AimRestore:
		return !t.Upper && !t.Shared
	default:
		return !t.Shared
	}
}

func (p *planner) run() {
	if p.goal.Aim == AimStop {
		for _, member := range p.parts {
			member.set(0)
		}
		return
	}
	for _, member := range p.parts {
		next := max(member.count, int64(member.own.floor))
		// A stop by another role is that role's to carry out.
		if p.goal.Aim == AimTotal || member.own.limitCause.Reason != ReasonStopped {
			next = min(next, int64(member.own.limit))
		}
		member.set(next)
	}
	p.comeUnderLimits()
	if p.goal.Aim == AimRestore {
		grow(p.parts, Unlimited, func(m *part) int64 { return min(p.capped(m), int64(p.goal.Earlier[m.name])) })
	}
	for _, sum := range p.pools {
		// The cluster's cap gives way to a floor, but only where nothing else will do.
		grow(sum.parts, int64(sum.floor)-sum.sum, p.capped)
		grow(sum.parts, int64(sum.floor)-sum.sum, func(m *part) int64 { return int64(m.own.limit) })
	}
	if p.goal.Aim == AimTotal {
		grow(p.parts, int64(p.goal.Total)-p.total(), p.capped)
		shrink(p.parts, p.total()-int64(p.goal.Total), (*part).slack)
	}
}

// comeUnderLimits makes every sum obey its limit, giving up as little as it can: first what
// no floor needs, then floors that were not met before, and only then floors that were.
func (p *planner) comeUnderLimits() {
	rooms := []func(*part) int64{
		(*part).slack,
		func(m *part) int64 { return m.count - int64(m.own.floor) },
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

func (p *planner) capped(m *part) int64 {
	return int64(min(m.own.limit, max(p.cluster.Effective, m.own.floor)))
}

func (p *planner) total() (total int64) {
	for _, member := range p.parts {
		total += member.count
	}
	return total
}

// obstacle finds the term that kept the total from going further up, or down.
func (p *planner) obstacle(up bool) Term {
	var candidates []Term
	for _, member := range p.parts {
		switch {
		case !up && member.own.floor > 0:
			candidates = append(candidates, member.own.floorCause)
		case up && member.count >= int64(member.own.limit):
			candidates = append(candidates, member.own.limitCause)
		case up && member.count >= p.capped(member):
			candidates = append(candidates, p.cluster)
		}
	}
	// These say more than a sum that happens to be at its bound as well.
	for _, t := range candidates {
		if t.Reason == ReasonStopped || t.Reason == ReasonBoundsUnknown {
			return t
		}
	}
	for _, sum := range p.pools {
		switch {
		case up && sum.headroom() <= 0:
			return sum.limitCause
		case !up && sum.floor > 0 && sum.sum <= int64(sum.floor):
			return sum.floorCause
		}
	}
	if len(candidates) == 0 {
		return Term{Reason: ReasonHardLimit, Role: p.goal.Role, Upper: up}
	}
	return candidates[0]
}

// maxRounds bounds how often steps alternates between growing and shrinking to keep a floor.
const maxRounds = 64

// steps orders the moves from the current counts to the planned ones. Growth goes first, as
// far as the limits allow, which makes room above the floors for the shrinking.
func (p *planner) steps() (steps []Step) {
	target := map[*part]int64{}
	for _, member := range p.parts {
		target[member] = member.count
		member.set(member.current)
	}
	move := func(order []*part, next func(*part) int64) {
		for _, member := range order {
			if n := next(member); n != member.count {
				member.set(n)
				steps = append(steps, Step{Group: member.name, Replicas: count(n)})
			}
		}
	}
	rise := func(m *part) int64 { return max(m.count, min(target[m], m.count+m.headroom())) }
	growing := slices.SortedFunc(slices.Values(p.parts), growthOrder)
	shrinking := slices.Clone(growing)
	slices.Reverse(shrinking)
	for before, round := -1, 0; before != len(steps) && round < maxRounds; round++ {
		before = len(steps)
		move(growing, rise)
		if !slices.ContainsFunc(p.parts, func(m *part) bool { return m.count < target[m] }) {
			break
		}
		move(shrinking, func(m *part) int64 { return min(m.count, max(target[m], m.count-m.slack())) })
	}
	move(shrinking, func(m *part) int64 { return min(m.count, target[m]) })
	move(growing, func(m *part) int64 { return target[m] })
	return steps
}

package constraints

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Term is a bound or a step rule as it takes part in a decision.
type Term struct {
	Bound
	Reason Reason
	// Role is the role that declares the bound. It is empty for the cluster's cap.
	Role string
	// Group is set when the bound holds for one group, not for the sum.
	Group string
	// Upper tells a limit from a floor.
	Upper bool
	// Shared is set when the sum takes in other groups than the one in question, and
	// Others is what they hold.
	Shared bool
	Others int64
	// InFlight is set when Others counts a write that has been reserved, and may yet fail.
	InFlight bool
	// Effective is what the bound leaves for the group in question.
	Effective int32
	// Suspended is set when the role is under Audit.
	Suspended bool
	// Why is set for a step rule, and is the clause that says what it holds the count for.
	Why string
	// Passing is set for a step rule that can let go by waiting alone. Until is when, if that is known.
	Passing bool
	Until   time.Time
	// Lifted is set for a rule that a confirmation lifts. In a Cause it is set if a confirmation would get further.
	Lifted bool
	// DeletesVolumes is set if the step that the rule holds back would delete volumes.
	DeletesVolumes bool

	// lasting is set by a step rule that waiting usually satisfies, and this time will not.
	lasting bool
	// passed is set for a bound of a role that has Passed the request, and removed if Others counts a group that is Removed.
	passed, removed bool
}

// isKnownBound reports whether the term is a floor or a hard limit that has a value.
func (t Term) isKnownBound() bool {
	return t.Reason == ReasonFloor || t.Reason == ReasonHardLimit || t.Reason == ReasonEmergency
}

// terms lists every bound on a group that has the count current.
func (s State) terms(r Request, current int32) (terms []Term) {
	for _, role := range s.Roles {
		if g := role.group(r.Group); g != nil {
			terms = append(terms, role.terms(g, current)...)
		}
	}
	for i := range terms {
		terms[i].Suspended = terms[i].Suspended || r.Creation && terms[i].Unknown != ""
	}
	capEmergencies(terms)
	if s.MaxReplicas > 0 {
		terms = append(terms, Term{Bound: Bound{Value: s.MaxReplicas}, Reason: ReasonClusterLimit, Upper: true, Effective: s.MaxReplicas})
	}
	return terms
}

// capEmergencies keeps an emergency floor inside the hard limits that Audit suspends. It is Plimsoll that raises
// a count to that floor, and Audit is only for the writes of others.
func capEmergencies(terms []Term) {
	limit := int32(Unlimited)
	for _, t := range terms {
		if t.Upper && t.Suspended {
			limit = min(limit, t.Effective)
		}
	}
	for i, t := range terms {
		if t.Reason == ReasonEmergency {
			terms[i].Effective = min(t.Effective, limit)
		}
	}
}

// siblings adds up a role's other groups.
type siblings struct {
	// Those that stay have held, and may turn out to have from low to high. The request moves them by moved.
	low, high, held, moved int64
	// Those that are Removed have removed until then. dropped is how far that is a step, and is negative.
	removed, dropped int64
}

func (r Role) siblingsOf(g *Group) (s siblings) {
	for i := range r.Groups {
		switch sibling := &r.Groups[i]; {
		case sibling == g:
		case sibling.Removed:
			s.removed, s.dropped = s.removed+int64(sibling.before()), s.dropped+int64(sibling.Moved)
		default:
			least, most := sibling.span()
			s.low, s.high, s.held, s.moved = s.low+least, s.high+most, s.held+int64(sibling.Replicas), s.moved+int64(sibling.Moved)+int64(sibling.Started)
		}
	}
	return s
}

// terms lists what a role demands of one of its groups.
func (r Role) terms(g *Group, current int32) []Term {
	others := r.siblingsOf(g)
	terms := r.declared(g.Name, g.Floors, g.Limits)
	own := len(terms)
	terms = append(terms, r.declared("", r.Floors, r.Limits)...)
	for i := range terms {
		terms[i].Suspended = r.Audit
	}
	if r.EmergencyFloor > 0 && !g.InDoubt {
		terms = append(terms, r.term(Term{Bound: Bound{Value: r.EmergencyFloor}, Reason: ReasonEmergency}))
	}
	for i := own; i < len(terms); i++ {
		t := &terms[i]
		t.Shared, t.Others, t.InFlight = len(r.Groups) > 1, others.low, others.low != others.held
		if t.Upper {
			t.Others, t.InFlight, t.removed = others.high+others.removed, others.high != others.held, others.removed > 0
		}
	}
	for i := range terms {
		terms[i].passed = r.Passed
	}
	switch {
	case r.Stopped && !g.InDoubt:
		terms = append(terms, r.term(Term{Reason: ReasonStopped, Upper: true}))
	case r.StopUnknown != "":
		terms = append(terms, r.term(Term{Bound: Bound{Unknown: r.StopUnknown}}), r.term(Term{Bound: Bound{Unknown: r.StopUnknown}, Upper: true}))
	}
	for i := range terms {
		t := &terms[i]
		t.Effective = count(int64(t.Value) - t.Others)
		switch {
		case r.StopHeld && t.Unknown == r.StopUnknown:
			t.Reason, t.Effective, t.Why = ReasonWouldDeleteVolumes, current, t.Unknown
		case t.Unknown != "":
			t.Reason, t.Effective = ReasonBoundsUnknown, current
		// One group never pays for a sum that is already wrong, and replicas may change groups in it.
		case t.Shared && t.Upper:
			t.Effective = max(t.Effective, current, count(int64(current)-others.moved))
		case t.Shared:
			t.Effective = min(t.Effective, current, count(int64(current)-others.moved-others.dropped))
		}
	}
	return terms
}

// Declared lists the floors and hard limits of a role that has groups, each with its own value as
// Effective: those of the groups, and then those on the sum. It leaves out what is unknown.
func (r Role) Declared() (terms []Term) {
	for _, g := range r.Groups {
		terms = append(terms, r.declared(g.Name, g.Floors, g.Limits)...)
	}
	if len(r.Groups) > 0 {
		terms = append(terms, r.declared("", r.Floors, r.Limits)...)
	}
	return slices.DeleteFunc(terms, func(t Term) bool { return t.Unknown != "" })
}

func (r Role) declared(group string, floors, limits []Bound) (terms []Term) {
	for _, b := range floors {
		terms = append(terms, r.term(Term{Bound: b, Reason: ReasonFloor, Group: group}))
	}
	for _, b := range limits {
		terms = append(terms, r.term(Term{Bound: b, Reason: ReasonHardLimit, Group: group, Upper: true}))
	}
	return terms
}

// term fills in what a term has from its role.
func (r Role) term(t Term) Term {
	t.Role, t.Explanation, t.Effective = r.Name, cmp.Or(t.Explanation, r.Explanation), max(t.Value, 0)
	return t
}

// String describes the term as a clause, such as "role zk has a floor of 3".
func (t Term) String() string {
	if t.Why != "" {
		return t.Why
	}
	var bound string
	switch t.Reason {
	case ReasonClusterLimit:
		return fmt.Sprintf("the cluster caps each group at %d (--max-replicas), or at its floor if that is higher", t.Value)
	case ReasonStopped:
		return fmt.Sprintf("role %s is stopped", t.Role)
	case ReasonBoundsUnknown:
		return fmt.Sprintf("the bounds of role %s are unknown (%s)", t.Role, t.Unknown)
	case ReasonAutoscalingForbidden:
		return fmt.Sprintf("role %s forbids autoscaling %s", t.Role, t.Group)
	case ReasonEmergency:
		bound = "an emergency floor"
	case ReasonFloor:
		bound = "a floor"
	case ReasonHardLimit:
		bound = "a hard limit"
	default:
	}
	clause := fmt.Sprintf("role %s has %s of %d", t.Role, bound, t.Value)
	switch {
	case t.Group != "":
		return clause + " for group " + t.Group
	case t.InFlight:
		return fmt.Sprintf("%s, and its other groups hold %d with a change that is in flight; try again in a moment", clause, t.Others)
	case t.removed:
		return fmt.Sprintf("%s, and its other groups hold %d until those that go have been removed, which comes last; remove them first", clause, t.Others)
	case t.Shared:
		return fmt.Sprintf("%s, and its other groups hold %d", clause, t.Others)
	}
	return clause
}

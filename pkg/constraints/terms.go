package constraints

import (
	"cmp"
	"fmt"
)

// Term is a bound as it takes part in a decision.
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
	// Effective is what the bound leaves for the group in question.
	Effective int32
	// Suspended is set when the role is under Audit.
	Suspended bool
}

// terms lists what a role demands of a group that has the count current.
func (r Role) terms(group string, current int32) (terms []Term) {
	add := func(t Term) {
		t.Role, t.Explanation = r.Name, cmp.Or(t.Explanation, r.Explanation)
		t.Effective = count(int64(t.Value) - t.Others)
		switch {
		case t.Unknown != "":
			t.Reason, t.Effective = ReasonBoundsUnknown, current
		// One group never pays for a sum that is already wrong.
		case t.Shared && t.Upper:
			t.Effective = max(t.Effective, current)
		case t.Shared:
			t.Effective = min(t.Effective, current)
		}
		terms = append(terms, t)
	}
	var low, high int64
	var selects, shared bool
	for _, g := range r.Groups {
		if g.Name != group {
			least, most := g.span()
			low, high, shared = low+least, high+most, true
			continue
		}
		selects = true
		for _, b := range g.Floors {
			add(Term{Bound: b, Reason: ReasonFloor, Group: g.Name, Suspended: r.Audit})
		}
		for _, b := range g.Limits {
			add(Term{Bound: b, Reason: ReasonHardLimit, Group: g.Name, Upper: true, Suspended: r.Audit})
		}
	}
	if !selects {
		return nil
	}
	for _, b := range r.Floors {
		add(Term{Bound: b, Reason: ReasonFloor, Shared: shared, Others: low, Suspended: r.Audit})
	}
	for _, b := range r.Limits {
		add(Term{Bound: b, Reason: ReasonHardLimit, Upper: true, Shared: shared, Others: high, Suspended: r.Audit})
	}
	if r.EmergencyFloor > 0 {
		add(Term{Bound: Bound{Value: r.EmergencyFloor}, Reason: ReasonEmergency, Shared: shared, Others: low})
	}
	switch {
	case r.Stopped:
		add(Term{Reason: ReasonStopped, Upper: true})
	case r.StopUnknown != "":
		add(Term{Bound: Bound{Unknown: r.StopUnknown}})
		add(Term{Bound: Bound{Unknown: r.StopUnknown}, Upper: true})
	}
	return terms
}

// String describes the term as a clause, such as "role zk has a floor of 3".
func (t Term) String() string {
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
	}
	clause := fmt.Sprintf("role %s has %s of %d", t.Role, bound, t.Value)
	switch {
	case t.Group != "":
		return clause + " for group " + t.Group
	case t.Shared:
		return fmt.Sprintf("%s, and its other groups hold %d", clause, t.Others)
	}
	return clause
}

package constraints

import (
	"fmt"
	"slices"
	"strings"
)

// Request asks for one group to have a count.
type Request struct {
	Group    string
	Replicas int32
	// Direct is set for a write to the workload itself. A count that is only on its way to the
	// bounds is granted then, where a Scaler would take it all the way.
	Direct bool
	// Edit is set if that write changes the count in an object that exists, and not through its /scale.
	Edit bool
	// User asks, and Autoscaler is set if that is one.
	User       string
	Autoscaler bool
	// Confirming answers as if a person confirmed whichever step comes of it.
	Confirming bool
	// Creation is set if the group does not exist yet, and so counts 0. Unknown bounds do not hold
	// it back, since the owner that an expression needs may be the next thing to be created.
	Creation bool
	// Unpaced exempts a restore or an emergency from step rules.
	Unpaced bool
	// Unasked is set if Plimsoll has chosen the count, as in a correction.
	Unasked bool
	// Removal is set if the group is to be deleted, or to leave its roles. Replicas is 0 then, and
	// bounds and step rules have no say. Expected is set if the group's owner is going too, or if
	// its pods stay.
	Removal, Expected bool
}

// Decision is the answer to a request.
type Decision struct {
	Requested, Granted int32
	// Floor and Limit are the least and the most that the bounds allow, step rules aside.
	Floor, Limit int32
	// Cause is the rule that decided a refusal. It is the zero Term otherwise.
	Cause Term
	// Terms are all the rules that took part.
	Terms []Term
	// Audited is the refusal that roles under Audit would have given instead, if any.
	Audited *Decision
	// Confirmed is set if it took a confirmation to grant the count.
	Confirmed bool
	// Confirmable is the confirmation that would take the count furthest, if any would help.
	Confirmable *Confirmation
	// NeedsPods is set if a rule held the count because a group's Pods were nil, or because it needs
	// answers from them that it does not have. The caller should gather those and ask again.
	NeedsPods bool
}

// Refused reports whether the answer is another count than the one requested.
func (d Decision) Refused() bool { return d.Granted != d.Requested }

// Message is the one sentence that describes a refusal, followed by the role's explanation.
func (d Decision) Message() string { return d.message(fmt.Sprint("granted ", d.Granted), ": ") }

// DenialMessage is Message for a request that fails, so that no count is granted.
func (d Decision) DenialMessage() string { return d.message("but", " ") }

// AuditMessage is Message for a refusal that was not enforced.
func (d Decision) AuditMessage() string {
	return d.message(fmt.Sprint("would have granted ", d.Granted), ": ")
}

func (d Decision) message(outcome, beforeCause string) string {
	noun := "replicas"
	if d.Requested == 1 {
		noun = "replica"
	}
	sentence := fmt.Sprintf("Requested %d %s, %s", d.Requested, noun, outcome)
	if !d.Refused() {
		return sentence + "."
	}
	sentence += beforeCause + d.Cause.String() + d.contradiction() + ". "
	if d.Cause.Lifted && d.Cause.DeletesVolumes {
		sentence += "If it is confirmed, the volumes of the pods that leave will be deleted. "
	}
	return strings.TrimSpace(sentence + d.Cause.Explanation)
}

// contradiction explains a granted count that does not satisfy the very bound that decided.
func (d Decision) contradiction() string {
	cause := d.Cause
	if !cause.isKnownBound() || cause.Upper && cause.Effective >= d.Granted || !cause.Upper && cause.Effective <= d.Granted {
		return ""
	}
	opposes := func(t Term) bool {
		return t.isKnownBound() && !t.Suspended && t.Upper != cause.Upper && (t.Upper && t.Effective <= d.Granted || !t.Upper && t.Effective >= d.Granted)
	}
	switch i := slices.IndexFunc(d.Terms, opposes); {
	case i >= 0 && d.Terms[i].Role != cause.Role:
		return fmt.Sprintf(", but %s, and neither role overrules the other", d.Terms[i])
	case !cause.Upper && cause.Effective > d.Limit:
		return fmt.Sprintf(", but a limit of %d wins", d.Limit)
	}
	return ""
}

// Decide answers a request that comes to a group through its Scaler.
func (s State) Decide(group string, requested int32) Decision {
	return s.Answer(Request{Group: group, Replicas: requested})
}

// Answer answers a request for one group, under all its roles.
func (s State) Answer(r Request) Decision {
	s = s.For(r.User, r.Autoscaler)
	d := s.WithAudit(func(s State) Decision { return s.decide(r) })
	if r.Creation && !d.Refused() {
		// What does not hold a creation back is still worth a warning.
		if later := s.Answer(Request{Group: r.Group, Replicas: r.Replicas, Unpaced: true}); later.Refused() {
			d.Audited = &later
		} else if later.Audited != nil {
			d.Audited = later.Audited
		}
	}
	return d
}

// WithAudit calls decide on the state. If any role is under Audit, it calls it again as if none
// were, and notes a different refusal in the result's Audited.
func (s State) WithAudit(decide func(State) Decision) Decision {
	d := decide(s)
	if slices.ContainsFunc(s.Roles, func(r Role) bool { return r.Audit }) {
		s.Roles = slices.Clone(s.Roles)
		for i := range s.Roles {
			s.Roles[i].Audit = false
		}
		strict := decide(s)
		if d.NeedsPods = d.NeedsPods || strict.NeedsPods; strict.Refused() && strict.Granted != d.Granted {
			d.Audited = &strict
		}
	}
	return d
}

// decide applies the bounds, and then the step rules, which rules.go lists.
func (s State) decide(r Request) Decision {
	current := count(int64(s.replicas(r.Group)))
	terms := s.terms(r, current)
	bounds := narrow(terms, current)
	d := Decision{Requested: r.Replicas, Granted: r.Replicas, Floor: bounds.floor, Limit: bounds.limit, Terms: terms}
	if r.Removal {
		return s.remove(r, d, current)
	}
	if rule, forbidden := s.forbids(r); forbidden {
		d.Granted, d.Floor, d.Limit, d.Cause = current, current, current, rule
		return d
	}
	switch onItsWay := r.Direct && r.Replicas >= min(bounds.floor, current) && r.Replicas <= max(bounds.limit, current); {
	case onItsWay:
	case r.Replicas > bounds.limit:
		d.Granted, d.Cause = bounds.limit, bounds.limitCause
	case r.Replicas < bounds.floor:
		d.Granted, d.Cause = bounds.floor, bounds.floorCause
	}
	return s.keepVolumes(r, s.pace(r, d, current), current)
}

// forbids finds a rule against an autoscaler that changes the group directly.
func (s State) forbids(r Request) (Term, bool) {
	for _, role := range s.Roles {
		if g := role.group(r.Group); g != nil && g.Forbidden != nil && !role.Audit && r.Direct && r.Autoscaler && !r.Creation && r.Replicas != g.Replicas {
			return Term{Bound: *g.Forbidden, Reason: ReasonAutoscalingForbidden, Role: role.Name, Group: g.Name}, true
		}
	}
	return Term{}, false
}

package constraints

import (
	"fmt"
	"slices"
	"strings"
)

// Decision is the answer to a request.
type Decision struct {
	Requested, Granted int32
	// Floor and Limit are the least and the most that any request would have been granted.
	Floor, Limit int32
	// Cause is the bound that decided a refusal. It is the zero Term otherwise.
	Cause Term
	// Terms are all the bounds that took part.
	Terms []Term
	// Audited is the refusal that roles under Audit would have given instead, if any.
	Audited *Decision
}

// Refused reports whether the answer is another count than the one requested.
func (d Decision) Refused() bool { return d.Granted != d.Requested }

// Message is the one sentence that describes a refusal, followed by the role's explanation.
func (d Decision) Message() string {
	noun := "replicas"
	if d.Requested == 1 {
		noun = "replica"
	}
	sentence := fmt.Sprintf("Requested %d %s, granted %d", d.Requested, noun, d.Granted)
	if !d.Refused() {
		return sentence + "."
	}
	sentence += ": " + d.Cause.String()
	if !d.Cause.Upper && d.Cause.Unknown == "" && d.Cause.Effective > d.Limit {
		sentence += fmt.Sprintf(", but a limit of %d wins", d.Limit)
	}
	return strings.TrimSpace(sentence + ". " + d.Cause.Explanation)
}

// Decide clamps a request for one group to the bounds of all its roles.
func (s State) Decide(group string, requested int32) Decision {
	d := s.decide(group, requested)
	if slices.ContainsFunc(s.Roles, func(r Role) bool { return r.Audit }) {
		s.Roles = slices.Clone(s.Roles)
		for i := range s.Roles {
			s.Roles[i].Audit = false
		}
		if strict := s.decide(group, requested); strict.Refused() && strict.Granted != d.Granted {
			d.Audited = &strict
		}
	}
	return d
}

func (s State) decide(group string, requested int32) Decision {
	current := count(int64(s.replicas(group)))
	var terms []Term
	for _, role := range s.Roles {
		terms = append(terms, role.terms(group, current)...)
	}
	if s.MaxReplicas > 0 {
		terms = append(terms, Term{Bound: Bound{Value: s.MaxReplicas}, Reason: ReasonClusterLimit, Upper: true, Effective: s.MaxReplicas})
	}
	r := narrow(terms, current)
	d := Decision{
		Requested: requested, Granted: min(max(requested, r.floor), r.limit),
		Floor: r.floor, Limit: r.limit, Terms: terms,
	}
	switch {
	case d.Granted < requested:
		d.Cause = r.limitCause
	case d.Granted > requested:
		d.Cause = r.floorCause
	}
	return d
}

// interval is a range of counts, with the terms that set its ends.
type interval struct {
	floor, limit           int32
	floorCause, limitCause Term
}

// narrow combines the terms on one count, in the order of their precedence.
func narrow(terms []Term, current int32) interval {
	r := interval{limit: Unlimited, floorCause: Term{Reason: ReasonFloor}}
	var clusterCap *Term
	var unknown []Term
	for i, t := range terms {
		switch {
		case t.Suspended:
		case t.Reason == ReasonStopped:
			return interval{floorCause: t, limitCause: t}
		case t.Reason == ReasonClusterLimit:
			clusterCap = &terms[i]
		case t.Unknown != "":
			unknown = append(unknown, t)
		case t.Upper && t.Effective < r.limit:
			r.limit, r.limitCause = t.Effective, t
		case !t.Upper && t.Effective > r.floor:
			r.floor, r.floorCause = t.Effective, t
		}
	}
	r.floor = min(r.floor, r.limit)
	if clusterCap != nil && max(clusterCap.Value, r.floor) < r.limit {
		r.limit, r.limitCause = max(clusterCap.Value, r.floor), *clusterCap
	}
	// Unknown bounds come last, so that they hold even against a known one: nothing moves
	// in a direction that cannot be shown to be safe.
	for _, t := range unknown {
		switch {
		case t.Upper && r.limit > current:
			r.floor, r.limit, r.limitCause = min(r.floor, current), current, t
		case !t.Upper && r.floor < current:
			r.floor, r.limit, r.floorCause = current, max(r.limit, current), t
		}
	}
	return r
}

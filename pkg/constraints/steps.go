package constraints

import (
	"fmt"
	"slices"
	"time"
)

// step is a change to one group that the bounds would grant, as one role sees it.
type step struct {
	role     *Role
	rules    StepRules
	group    *Group
	from, to int32
	now      time.Time
	request  Request
	// confirmed is set while it is tried whether the group's confirmation fits.
	confirmed bool
	needsPods bool
	// consulted is set once a rule has gone by the pods' answers.
	consulted bool
}

func (s *step) down() bool { return s.to < s.from }

// way gives the direction as a word, for messages.
func (s *step) way() string {
	if s.down() {
		return "down"
	}
	return "up"
}

// along says how far a difference goes in the step's direction.
func (s *step) along(difference int64) int64 {
	if s.down() {
		return max(-difference, 0)
	}
	return max(difference, 0)
}

// pace applies the step rules to what the bounds have granted. They only move it toward current or, for a
// group at 0, toward the count that it last had.
func (s State) pace(r Request, d Decision, current int32) Decision {
	stopped := slices.ContainsFunc(d.Terms, func(t Term) bool { return t.Reason == ReasonStopped })
	if r.Unpaced || stopped || d.Granted == current {
		return d
	}
	paced := s.applyStepRules(r, d, current, false)
	if paced.Granted == d.Granted {
		return paced
	}
	if !r.Autoscaler {
		// A confirmation counts only if it is of exactly the change that it would bring about.
		lifted := s.applyStepRules(r, d, current, true)
		paced.NeedsPods = paced.NeedsPods || lifted.NeedsPods
		confirms := func(role Role) bool { return role.group(r.Group).confirms(current, lifted.Granted) }
		if lifted.Granted != paced.Granted && (r.Confirming || slices.ContainsFunc(s.Roles, confirms)) {
			lifted.Confirmed = true
			return lifted
		}
	}
	r.Confirming = true
	return s.offer(paced, s.applyStepRules(r, d, current, true), r.Group, current)
}

// offer has a refusal name the confirmation that would help. If none would, the cause is a rule that would
// still be in the way. confirmed is the answer to the same request with a confirmation.
func (s State) offer(d, confirmed Decision, group string, current int32) Decision {
	if d.Cause.Why == "" {
		return d
	} else if confirmed.Granted == d.Granted {
		d.Cause = confirmed.Cause
		return d
	}
	needed := Confirmation{current, confirmed.Granted}
	d.Confirmable, d.Cause.Lifted = &needed, true
	for _, role := range s.Roles {
		if role.Name != d.Cause.Role || d.Cause.Reason != ReasonUnconfirmed {
			continue
		}
		switch given := role.group(group).Confirmed; {
		case given == nil:
			d.Cause.Why += fmt.Sprintf(", as %s", needed)
		case *given == needed:
			d.Cause.Why += fmt.Sprintf(", and %s counts only for a person", given)
		default:
			d.Cause.Why += fmt.Sprintf(", as %s and not %s", needed, given)
		}
	}
	return d
}

func (g *Group) confirms(from, to int32) bool {
	return g != nil && g.Confirmed != nil && *g.Confirmed == Confirmation{from, to}
}

func (s State) applyStepRules(r Request, d Decision, current int32, confirmed bool) Decision {
	d.Terms = slices.Clip(d.Terms)
	if current == 0 && !r.Creation {
		d = s.comeBack(r, d, confirmed)
	}
	repaired := repairedAt(d.Terms)
	free := repaired
	if current == 0 {
		free = max(free, s.last(r.Group))
	}
	var steps []*step
	for _, last := range []bool{false, true} {
		to := d.Granted
		for i := 0; to != current && i < len(s.Roles); i++ {
			if st := s.stepIn(&s.Roles[i], r, current, to, last); st != nil {
				st.confirmed = confirmed && (r.Confirming || st.group.Confirmed != nil && st.group.Confirmed.From == current)
				d, steps = st.hold(d, last, min(to, free)), append(steps, st)
			}
		}
		// Conditions hold from 0 too. But a group that must reach its floor may not be allowed to come back smaller.
		if repaired == 0 || !slices.ContainsFunc(s.Roles, func(role Role) bool { return role.Down.Never || role.Down.OnlyConfirmed }) {
			free = repaired
		}
	}
	for _, st := range steps {
		d.NeedsPods = d.NeedsPods || !st.role.Audit && (st.needsPods || st.restsOnOldAnswers() && d.Granted != current)
	}
	if !d.Refused() {
		d.Cause = Term{}
	}
	return d
}

// stepIn gives a change as one role's rules see it: those that come last, or the others. It is nil if they have no say.
func (s State) stepIn(role *Role, r Request, from, to int32, last bool) *step {
	rules, g := role.Up, role.group(r.Group)
	if to < from {
		rules = role.Down
	}
	if g == nil || rules == (StepRules{}) || last && !rules.OnlyIf {
		return nil
	}
	// An install and the return from a stop are free. So is a restart, but for the conditions on it.
	if from == 0 && (g.Past.Returning || !role.runsBeside(g) && (!last || r.Creation)) {
		return nil
	}
	return &step{role: role, rules: rules, group: g, from: from, to: to, now: s.Now, request: r}
}

// hold moves a decision back as far as the step's rules demand. A step up is free as far as a count.
func (s *step) hold(d Decision, last bool, free int32) Decision {
	if last && !s.down() && free >= s.to {
		return d
	}
	for _, t := range s.terms(last) {
		if !s.down() {
			// A product can always be repaired, and a group can always come back.
			t.Effective = max(t.Effective, free)
		}
		d.Terms = append(d.Terms, t)
		if s.role.Audit || s.along(int64(d.Granted)-int64(t.Effective)) == 0 {
			continue
		}
		// The rule is the reason only if it has moved the answer away from the request.
		d.Granted = t.Effective
		if s.along(int64(d.Requested)-int64(t.Effective)) > 0 {
			d.Cause = t
		}
	}
	return d
}

// terms applies each of the role's rules that the step's confirmation does not lift.
func (s *step) terms(last bool) (terms []Term) {
	prefix := "spec.scaleUp."
	if s.down() {
		prefix = "spec.scaleDown."
	}
	for _, rule := range stepRules {
		if rule.last != last || !rule.in(s.rules) || rule.lifted && s.confirmed || s.role.Passed && rule.reads&Moment == 0 {
			continue
		}
		t, blind := s.unreadable(rule.reads)
		if !blind {
			t = rule.apply(s)
		}
		allowed := min(max(t.Effective, min(s.from, s.to)), max(s.from, s.to))
		if s.down() && allowed != s.to {
			allowed = min(allowed, s.undone())
		}
		t = s.role.term(t)
		t.Reason, t.Source, t.Group, t.Upper, t.Suspended = rule.reason, prefix+rule.field, s.group.Name, !s.down(), s.role.Audit
		t.Effective, t.Lifted, t.Passing, t.DeletesVolumes = allowed, rule.lifted, rule.waits && !t.lasting, s.down() && s.group.DeletesVolumes
		terms = append(terms, t)
	}
	return terms
}

// repairedAt is the count at which the group satisfies all its known floors. One that is suspended
// must not lift another role's rule.
func repairedAt(terms []Term) (floor int32) {
	for _, t := range terms {
		if t.isKnownBound() && !t.Upper && !t.Suspended {
			floor = max(floor, count(int64(t.Value)-t.Others))
		}
	}
	return floor
}

func never(s *step) Term {
	return Term{Effective: s.from, Why: fmt.Sprintf("role %s never scales %s", s.role.Name, s.way())}
}

func onlyConfirmed(s *step) Term {
	return Term{Effective: s.from, Why: fmt.Sprintf("role %s scales %s only if a person confirms it", s.role.Name, s.way())}
}

func viaScale(s *step) Term {
	t := Term{Effective: s.to, Why: fmt.Sprintf("role %s scales down only through /scale, to 0, or if a person confirms it", s.role.Name)}
	if s.request.Edit && s.down() && s.request.Replicas > 0 {
		t.Effective = s.from
	}
	return t
}

// others lists the group's siblings.
func (s *step) others(yield func(*Group) bool) {
	for i := range s.role.Groups {
		if g := &s.role.Groups[i]; g != s.group && !yield(g) {
			return
		}
	}
}

// moved is how far the same request takes a group in the step's direction.
func (s *step) moved(g *Group) int64 {
	if g.Started > g.Past.Last && !g.Past.Returning && s.role.runsBeside(g) {
		return s.along(int64(g.Started))
	}
	return s.along(int64(g.Moved))
}

func maxStep(s *step) Term {
	// A request that changes several groups has one allowance for all. So does one that is retried halfway.
	left := int64(s.rules.MaxStep)
	for _, g := range s.role.Groups {
		left -= s.moved(&g)
	}
	if left = max(left, 0); s.down() {
		left = -left
	}
	return Term{
		Bound: Bound{Value: s.rules.MaxStep}, Effective: count(int64(s.from) + left),
		Why: fmt.Sprintf("role %s scales %s by at most %d at a time; ask again for the next step", s.role.Name, s.way(), s.rules.MaxStep),
	}
}

// oneAtATime holds a step back if the same request moves a sibling the same way.
func (s *step) oneAtATime() (Term, bool) {
	for g := range s.others {
		if s.moved(g) > 0 {
			why := fmt.Sprintf("role %s scales one group %s at a time, and this request also changes %s", s.role.Name, s.way(), g.Name)
			return Term{Effective: s.from, Why: why}, true
		}
	}
	return Term{}, false
}

func waitOutInterval(s *step) Term {
	if t, held := s.oneAtATime(); held {
		return t
	}
	t := Term{Effective: s.from}
	rule := fmt.Sprintf("role %s waits %s between steps %s", s.role.Name, s.rules.Interval, s.way())
	for g := range s.others {
		if slices.ContainsFunc(g.Reserved, func(n int32) bool { return s.along(int64(n)-int64(g.Replicas)) > 0 }) {
			t.InFlight, t.Why = true, fmt.Sprintf("%s, and a change to %s is in flight", rule, g.Name)
			return t
		}
	}
	// The interval is between pods that leave, and a StatefulSet may keep one for long after its step.
	for _, g := range s.role.Groups {
		if s.down() && g.Departing != "" {
			t.Why = rule + ", and " + g.Departing
			return t
		}
	}
	if until := s.rules.Last.Add(s.rules.Interval); !s.rules.Last.IsZero() && s.now.Before(until) {
		t.Until, t.Why = until, fmt.Sprintf("%s, until %s", rule, until.Add(time.Second-1).UTC().Format(time.RFC3339))
		return t
	}
	return Term{Effective: s.to, Why: rule}
}

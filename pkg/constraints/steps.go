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
	// confirmed is set while it is tried whether the group's confirmation fits.
	confirmed bool
	needsPods bool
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

// pace applies the step rules to what the bounds have granted. They only move it toward current.
func (s State) pace(r Request, d Decision, current int32) Decision {
	stopped := slices.ContainsFunc(d.Terms, func(t Term) bool { return t.Reason == ReasonStopped })
	// A product can always start.
	if r.Unpaced || stopped || current == 0 || d.Granted == current {
		return d
	}
	paced := s.applyStepRules(r, d, current, false)
	if paced.Granted == d.Granted || r.Autoscaler {
		return paced
	}
	// A confirmation counts only if it is of exactly the change that it would bring about.
	lifted := s.applyStepRules(r, d, current, true)
	paced.NeedsPods = paced.NeedsPods || lifted.NeedsPods
	confirms := func(role Role) bool { return role.group(r.Group).confirms(current, lifted.Granted) }
	if lifted.Granted != paced.Granted && (r.Confirming || slices.ContainsFunc(s.Roles, confirms)) {
		lifted.Confirmed = true
		return lifted
	}
	return paced
}

func (g *Group) confirms(from, to int32) bool {
	return g != nil && g.Confirmed != nil && *g.Confirmed == Confirmation{from, to}
}

func (s State) applyStepRules(r Request, d Decision, current int32, confirmed bool) Decision {
	bounded, repaired := d.Granted, repairedAt(d.Terms)
	d.Terms = slices.Clip(d.Terms)
	for i := range s.Roles {
		role := &s.Roles[i]
		st := step{role: role, rules: role.Up, group: role.group(r.Group), from: current, to: bounded, now: s.Now}
		if st.down() {
			st.rules = role.Down
		}
		if st.group == nil || st.rules == (StepRules{}) {
			continue
		}
		st.confirmed = confirmed && (r.Confirming || st.group.Confirmed != nil && st.group.Confirmed.From == current)
		for _, t := range st.terms() {
			if !st.down() {
				// A product can always be repaired.
				t.Effective = max(t.Effective, min(bounded, repaired))
			}
			d.Terms = append(d.Terms, t)
			if role.Audit || st.along(int64(d.Granted)-int64(t.Effective)) == 0 {
				continue
			}
			// The rule is the reason only if it has moved the answer away from the request.
			d.Granted = t.Effective
			if st.along(int64(d.Requested)-int64(t.Effective)) > 0 {
				d.Cause = t
			}
		}
		d.NeedsPods = d.NeedsPods || st.needsPods && !role.Audit
	}
	if !d.Refused() {
		d.Cause = Term{}
	}
	return d
}

// terms applies each of the role's rules that the step's confirmation does not lift.
func (s *step) terms() (terms []Term) {
	prefix := "spec.scaleUp."
	if s.down() {
		prefix = "spec.scaleDown."
	}
	for _, rule := range stepRules {
		if !rule.in(s.rules) || rule.lifted && s.confirmed {
			continue
		}
		t, blind := s.unreadable(rule.reads)
		if !blind {
			t = rule.apply(s)
		}
		allowed := min(max(t.Effective, min(s.from, s.to)), max(s.from, s.to))
		t = s.role.term(t)
		t.Reason, t.Source, t.Group, t.Upper, t.Suspended = rule.reason, prefix+rule.field, s.group.Name, !s.down(), s.role.Audit
		t.Effective, t.Lifted, t.Passing = allowed, rule.lifted, rule.waits && !t.lasting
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
	needed := Confirmation{s.from, s.to}
	why := fmt.Sprintf("role %s scales %s only if a person confirms it, as %s", s.role.Name, s.way(), needed)
	if given := s.group.Confirmed; given != nil && *given == needed {
		why = fmt.Sprintf("role %s scales %s only if a person confirms it, and %s counts only for a person, and only if every other rule grants %d",
			s.role.Name, s.way(), given, s.to)
	} else if given != nil {
		why += fmt.Sprintf(" and not %s", given)
	}
	return Term{Effective: s.from, Why: why}
}

// others lists the group's siblings.
func (s *step) others(yield func(*Group) bool) {
	for i := range s.role.Groups {
		if g := &s.role.Groups[i]; g != s.group && !yield(g) {
			return
		}
	}
}

func maxStep(s *step) Term {
	// A request that changes several groups has one allowance for all. So does one that is retried halfway.
	left := int64(s.rules.MaxStep)
	for _, g := range s.role.Groups {
		left -= s.along(int64(g.Moved))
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
		if s.along(int64(g.Moved)) > 0 {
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
	if until := s.rules.Last.Add(s.rules.Interval); !s.rules.Last.IsZero() && s.now.Before(until) {
		t.Until, t.Why = until, fmt.Sprintf("%s, until %s", rule, until.Add(time.Second-1).UTC().Format(time.RFC3339))
		return t
	}
	return Term{Effective: s.to, Why: rule}
}

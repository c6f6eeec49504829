package constraints

import "slices"

// Leeway describes the direct writes to a group that no rule could refuse, whatever its siblings and its pods do.
// It stays the same while the group's count moves, unless that goes to 0 or comes from there. It takes no account of ViaScale.
type Leeway struct {
	// A step down is free if it ends at DownTo or above, and a step up if it ends at UpTo or below.
	DownTo, UpTo int32
	// A step from 0 is free if it ends from StartFrom to StartTo.
	StartFrom, StartTo int32
	// NoAutoscalers is set if no step is free for an autoscaler.
	NoAutoscalers bool
	// NoRemoval is set if removing the group may need a confirmation.
	NoRemoval bool
}

// FullLeeway is that of a group which no rule restricts.
func FullLeeway() Leeway { return Leeway{UpTo: Unlimited, StartTo: Unlimited} }

// And gives the writes that are free in both.
func (l Leeway) And(other Leeway) Leeway {
	l.DownTo, l.UpTo = max(l.DownTo, other.DownTo), min(l.UpTo, other.UpTo)
	l.StartFrom, l.StartTo = max(l.StartFrom, other.StartFrom), min(l.StartTo, other.StartTo)
	l.NoAutoscalers, l.NoRemoval = l.NoAutoscalers || other.NoAutoscalers, l.NoRemoval || other.NoRemoval
	if l.StartFrom > l.StartTo {
		l.StartFrom, l.StartTo = 0, 0
	}
	return l
}

// Leeway gives that of one group, under all its roles.
func (s State) Leeway(group string) Leeway {
	terms := s.terms(Request{Group: group}, s.replicas(group))
	terms = slices.DeleteFunc(terms, func(t Term) bool { return t.Suspended })
	stopped := slices.ContainsFunc(terms, func(t Term) bool { return t.Reason == ReasonStopped })
	var l Leeway
	if !stopped {
		l = withinBounds(terms)
	}
	repaired := repairedAt(slices.DeleteFunc(slices.Clone(terms), func(t Term) bool { return t.Shared || t.Follows }))
	for i := range s.Roles {
		role := &s.Roles[i]
		g := role.group(group)
		if g == nil || role.Audit {
			continue
		}
		own := FullLeeway()
		if !stopped {
			own = s.withinStepRules(role, g, repaired, narrow(terms, 0).limit)
		}
		own.NoAutoscalers, own.NoRemoval = g.Forbidden != nil, role.ConfirmRemoval
		l = l.And(own)
	}
	return l
}

// withinBounds takes the worst case of each bound. Siblings may have nothing to add to a floor on the sum, and
// may have used up a limit on it.
func withinBounds(terms []Term) Leeway {
	var falling, rising []Term
	held := FullLeeway()
	for _, t := range terms {
		switch {
		case t.Upper && (t.Unknown != "" || t.Shared || t.Follows):
			held.UpTo, held.StartTo = 0, 0
		case t.Unknown != "" || t.Follows:
			held.DownTo = Unlimited
		case t.Shared:
			t.Effective = max(t.Value, 0)
			falling = append(falling, t)
		default:
			falling, rising = append(falling, t), append(rising, t)
		}
	}
	limit := narrow(rising, 0).limit
	return held.And(Leeway{DownTo: narrow(falling, Unlimited).floor, UpTo: limit, StartTo: limit})
}

// withinStepRules leaves free what pace does not look at. repaired is the count at which the group meets its own floors.
func (s State) withinStepRules(role *Role, g *Group, repaired, limit int32) Leeway {
	l := FullLeeway()
	if role.Down.Paces() {
		l.DownTo = Unlimited
	}
	if role.Up != (StepRules{}) {
		l.UpTo = repaired
	}
	if g.Replicas > 0 || g.Past.Returning {
		return l
	}
	if role.Down.Never || role.Down.OnlyConfirmed {
		l.StartFrom = min(g.Past.Last, limit)
	}
	if role.Up != (StepRules{}) && slices.ContainsFunc(role.Groups, func(other Group) bool { return other.Replicas > 0 }) {
		l.StartTo = max(repaired, s.last(g.Name))
	}
	if role.Up.OnlyIf {
		l.StartTo = repaired
	}
	return l
}

package ledger

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// This file keeps what step rules remember of each group. A step counts when it is seen, not when it is
// granted. So one that is denied later leaves no trace, and one behind Plimsoll's back counts too.

// maxGone is how many groups that have left the role a ledger remembers, in each of its lists.
const maxGone = 100

// IsEstablished reports whether a group is older than an install or a restore takes.
func (b *Book) IsEstablished(g *workloads.Group) bool {
	created := g.Holder.CreationTimestamp
	return !created.IsZero() && b.now.Sub(created.Time) > restoreTime
}

// LastSteps says when any group last moved down, and up. A step that the ledger has yet to hear of is dated now.
func (b *Book) LastSteps(now time.Time) (down, up time.Time) {
	down, up = b.stored.LastDown.Time, b.stored.LastUp.Time
	runs := slices.ContainsFunc(b.groups.AllGroups(), func(g *workloads.Group) bool { return g.Replicas > 0 && b.IsEstablished(g) })
	for _, seen := range b.stored.Seen {
		g := b.groups.Group(seen.Name)
		switch {
		// An entry that is gone has taken a step to 0. A workload that is gone has been removed.
		case g == nil && !seen.Gone && seen.Replicas > 0 && b.role.Spec.Workloads.Counts != nil:
			down = now
		// An install is no step.
		case g == nil, seen.Gone && seen.Orphaned == "" && !runs:
		case seen.kept(g) < seen.Replicas:
			down = now
		case g.Replicas > seen.Replicas:
			up = now
		case g.Surplus() < seen.Surplus:
			down = now
		}
	}
	return down, up
}

// Past gives what is remembered of each group, and how many members the groups that are gone still have.
func (b *Book) Past() (past map[string]constraints.Past, departed int32) {
	past = map[string]constraints.Past{}
	for _, seen := range b.history() {
		p := constraints.Past{Last: seen.Last, Members: seen.Members, Returning: b.IsPending(seen.Name)}
		if u := seen.Unfinished; u != nil {
			p.Unfinished, p.UndoTo = true, u.least()
		}
		if past[seen.Name] = p; seen.Gone {
			departed = int32(min(int64(departed)+int64(seen.Members), constraints.Unlimited))
		}
	}
	return past, departed
}

// LastSeen returns a group as it was last seen, or nil.
func (l *Ledger) LastSeen(group string) *Seen {
	return find(l.Seen, func(s *Seen) bool { return s.Name == group })
}

// AwaitsPods reports whether the ledger must hear of every pod that becomes ready. It may be nil.
func (l *Ledger) AwaitsPods() bool {
	return l != nil && slices.ContainsFunc(l.Seen, func(s Seen) bool { return s.Unfinished != nil && !s.Gone })
}

func (b *Book) hasStepRules() bool { return constraints.Paces(&b.role.Spec) }

// needs reports whether the role has a use for what is known of a group.
func (b *Book) needs(s Seen) bool {
	neverReady := s.Last == 0 && (s.Unfinished != nil && s.Unfinished.least() == 0 || s.Gone && s.Replicas == 0)
	return b.hasStepRules() || s.Orphaned != "" || neverReady && b.role.Spec.Removal == plimsoll.RemovalConfirmed
}

func (b *Book) countsMembers() bool {
	return constraints.StepRulesOf(b.role.Spec.ScaleDown).KeepMajority
}

// history brings what is stored of each group up to date.
func (b *Book) history() (all []Seen) {
	if len(b.stored.Seen) == 0 && !b.hasStepRules() {
		return nil
	}
	stored, vouched := map[string]Seen{}, false
	for _, seen := range b.stored.Seen {
		stored[seen.Name] = seen
	}
	for _, g := range b.groups.AllGroups() {
		seen, known := stored[g.Name]
		if !known {
			seen = Seen{Name: g.Name, Replicas: g.Replicas, FirstOrdinal: g.FirstOrdinal()}
		} else if seen.Orphaned != g.Holder.UID {
			seen.Orphaned = ""
		}
		if vouched = seen.follow(g) || vouched; b.needs(seen) {
			all = append(all, seen)
		}
	}
	gone := slices.DeleteFunc(slices.Clone(b.stored.Seen), func(s Seen) bool { return b.groups.Group(s.Name) != nil || !b.needs(s) })
	// Those that have just gone come first.
	for _, seen := range gone[:min(len(gone), maxGone)] {
		vouched = seen.depart() || vouched
		all = append(all, seen)
	}
	counts, paced := b.countsMembers(), constraints.StepRulesOf(b.role.Spec.ScaleDown).Reads(constraints.InputLastStep)
	for i := range all {
		switch seen := &all[i]; {
		case !counts, vouched && seen.Gone:
			seen.setMembers(0)
		case vouched:
			seen.setMembers(seen.Replicas)
		}
		if !paced {
			all[i].Surplus = 0
		}
	}
	return all
}

func (s *Seen) setMembers(members int32) {
	if s.Members = members; s.Unfinished != nil {
		s.Unfinished = &StepUp{From: s.Unfinished.From, Ready: s.Unfinished.Ready, Members: min(s.Unfinished.From, members)}
	}
}

func (u *StepUp) least() int32 { return max(u.From, u.Ready) }

// kept is how many of the replicas that were seen the group still has.
func (s *Seen) kept(g *workloads.Group) int32 {
	return workloads.Kept(s.Replicas, g.Replicas, g.FirstOrdinal()-s.FirstOrdinal)
}

// follow moves on to a group as it is now. It reports whether the group has taken a confirmed step.
func (s *Seen) follow(g *workloads.Group) (vouched bool) {
	was, now, kept := s.Replicas, g.Replicas, s.kept(g)
	replaced := min(was, now) - kept
	if s.Members = max(s.Members, was); s.Granted != nil && (now != was || replaced > 0) {
		if s.Granted.To == kept || was == 0 && s.Granted.To == now {
			s.Members, vouched = s.Members-(was-kept), s.Granted.Confirmed
		}
		s.Granted = nil
	}
	switch {
	case replaced > 0:
		s.Members, s.Unfinished = s.Members+now-kept, nil
	case s.Unfinished != nil:
		s.Unfinished = new(*s.Unfinished)
	case now > was:
		s.Unfinished = &StepUp{From: was, Members: s.Members}
	}
	last := was
	if u := s.Unfinished; u != nil {
		u.Ready = max(u.Ready, g.MayBeReady())
		if now < was && now >= u.least() {
			s.Members = u.Members
		}
		if last = min(max(u.least(), s.Last), was); now <= u.least() {
			s.Unfinished = nil
		}
	}
	if now == 0 && was > 0 {
		s.Last = last
	} else if now > 0 && s.Unfinished == nil {
		s.Last = 0
	}
	s.Replicas, s.FirstOrdinal, s.Surplus, s.Members, s.Gone = now, g.FirstOrdinal(), g.Surplus(), max(s.Members, now), false
	return vouched
}

// depart is follow for a group that is no longer in the role. It keeps its count, since its pods may have stayed.
func (s *Seen) depart() (vouched bool) {
	if u := s.Unfinished; u != nil && u.least() == 0 && s.Orphaned == "" {
		s.Members = u.Members
	}
	if s.Granted != nil && s.Granted.To == 0 && !s.Gone {
		s.Members, vouched = max(s.Members-s.Replicas, 0), s.Granted.Confirmed
	}
	s.Gone, s.Granted, s.Surplus = true, nil, 0
	return vouched
}

func (b *Book) noteSteps(next *Ledger, f Facts) {
	next.LastDown, next.LastUp = metav1.NewMicroTime(f.LastDown.Truncate(time.Microsecond)), metav1.NewMicroTime(f.LastUp.Truncate(time.Microsecond))
	next.Seen = b.history()
}

// noteGranted is for a change that is about to be made. It stores what no later view could show.
func (b *Book) noteGranted(next *Ledger, c Change) {
	g, seen := b.groups.Group(c.Group), next.LastSeen(c.Group)
	switch {
	case seen == nil && c.Fresh && b.needs(Seen{Gone: true}):
		// The group will be seen to rise from 0, so it is known never to have had a ready pod.
		next.Seen = slices.Insert(next.Seen, min(len(b.groups.AllGroups()), len(next.Seen)), Seen{Name: c.Group, Gone: true})
	case seen == nil && c.Orphans && g != nil:
		next.Seen = append(next.Seen, Seen{Name: c.Group, Replicas: g.Replicas, FirstOrdinal: g.FirstOrdinal(), Orphaned: g.Holder.UID})
	case seen == nil:
	case c.Dropped != constraints.DroppedNone && b.countsMembers() && !c.Orphans:
		seen.Granted = &Granted{To: c.Replicas, Confirmed: c.Dropped == constraints.DroppedAll}
	default:
		if seen.Granted = nil; c.Orphans && g != nil {
			seen.Orphaned = g.Holder.UID
		}
	}
}

package constraints

// This file has what step rules make of a group's past, so that no detour gets round them.

import (
	"fmt"
	"slices"
)

// Past is what is remembered of a group. The zero value is a group with no history.
type Past struct {
	// Last is the count that the group had before it went to 0, while it has not come back.
	Last int32
	// Returning is set while a stop has yet to give the group its count back.
	Returning bool
	// Members is how many members the product is taken to count in the group, running or not.
	Members int32
	// Unfinished is set while a step up has added replicas that have never been ready. UndoTo is the
	// count before it or, if that is more, the most pods that have been ready since.
	Unfinished bool
	UndoTo     int32
}

// runsBeside reports whether another group has been running for a while. Then a group that starts joins
// a product, where otherwise it is part of an install, a restore or a restart.
func (r *Role) runsBeside(g *Group) bool {
	return slices.ContainsFunc(r.Groups, func(other Group) bool {
		return other.Name != g.Name && other.Established && other.before() > other.Started
	})
}

// last is the count that a group at 0 last had, as far as any of its roles remembers.
func (s State) last(group string) (last int32) {
	for _, role := range s.Roles {
		if g := role.group(group); g != nil {
			last = max(last, g.Past.Last)
		}
	}
	return last
}

// comeBack holds a group that rises from 0 at the count that it last had, if it may not step down from that.
func (s State) comeBack(r Request, d Decision, confirmed bool) Decision {
	asked := d.Granted
	for _, role := range s.Roles {
		g := role.group(r.Group)
		if g == nil || g.Past.Returning || role.Passed || !role.Down.Never && !role.Down.OnlyConfirmed {
			continue
		}
		// A write in flight may fail, so the room that it takes is no reason to come back smaller.
		last, inFlight := min(g.Past.Last, d.Limit), slices.IndexFunc(d.Terms, func(t Term) bool { return t.Upper && t.InFlight && !t.Suspended && t.Effective == d.Limit })
		if g.Past.Last > d.Limit && inFlight >= 0 && !role.Audit {
			d.Granted, d.Cause = 0, d.Terms[inFlight]
			return d
		} else if asked >= last || confirmed && !role.Down.Never && (r.Confirming || g.confirms(0, asked)) {
			continue
		}
		t := role.term(Term{Bound: Bound{Value: last, Source: "spec.scaleDown.allow"}, Reason: ReasonDirection, Group: g.Name, Suspended: role.Audit})
		t.Why = fmt.Sprintf("%s last had %d replicas, and role %s never scales down", g.Name, g.Past.Last, role.Name)
		if !role.Down.Never {
			t.Reason, t.Lifted = ReasonUnconfirmed, true
			t.Why = fmt.Sprintf("%s last had %d replicas, and role %s scales down only if a person confirms it", g.Name, g.Past.Last, role.Name)
		}
		if d.Terms = append(d.Terms, t); !role.Audit && last > d.Granted {
			d.Granted, d.Cause = last, t
		}
	}
	return d
}

// undone is how far a step down only undoes an unfinished step up. No step rule holds that back.
func (s *step) undone() int32 {
	g := s.group
	switch {
	case !g.Past.Unfinished:
		return s.from
	case g.Pods == nil:
		s.needsPods = true
		return s.from
	// During a rollout, a Deployment shrinks all its ReplicaSets, also one whose pods are all ready.
	case g.Pods.Unknown != "", !g.Pods.Ordered && g.Updating != "":
		return s.from
	}
	least := max(s.to, g.Past.UndoTo, g.Pods.keepingReady(s.from))
	if least > 0 {
		// A return from 0 may be undone, but not turned into a smaller one.
		least = max(least, g.Past.Last)
	}
	return min(least, s.from)
}

// neverReady reports whether a group has never had a ready pod, as far as is remembered.
func (g *Group) neverReady() bool { return g.Past.Unfinished && g.Past.UndoTo == 0 && g.Past.Last == 0 }

// Dropped says which members the product is known to have dropped, once a step has been taken.
type Dropped int

const (
	// DroppedNone means that the members which leave still count.
	DroppedNone Dropped = iota
	// DroppedLeaving means that leaveWhen is true of every pod that leaves.
	DroppedLeaving
	// DroppedAll means that the step is confirmed, which vouches for the members that left before it too.
	DroppedAll
)

// Drops says what a step of one group tells of the product's members.
func (s State) Drops(group string, replicas int32) (dropped Dropped) {
	for i := range s.Roles {
		role := &s.Roles[i]
		switch g := role.group(group); {
		case g == nil || replicas >= g.Replicas && g.Replicas > 0:
		case g.confirms(g.Replicas, replicas):
			return DroppedAll
		case role.Down.LeaveWhen && replicas < g.Replicas && g.Pods != nil && g.Pods.Unknown == "":
			if leaveWhen(&step{role: role, group: g, from: g.Replicas, to: replicas}).Effective == replicas {
				dropped = DroppedLeaving
			}
		}
	}
	return dropped
}

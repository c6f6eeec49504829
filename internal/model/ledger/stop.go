package ledger

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// How a group gets its count back after a stop, once.
//
// What is the accident? The count that a group had is gone once it is 0. If it is not stored by
// then, the product comes back at 1, or not at all. If it is kept too long, it is restored over
// a count that somebody has chosen since.
//
// What is stored? For each group, a Phase and a count. A group that runs, in a role with no
// stoppedWhen, has neither.
//
// What moves a group from one phase to the next? Only what a live view shows: see advance. Its result is
// stored before any write to the group, by Plimsoll or through the guard, and after any change.
//
// What does a crash do? Before Due, nothing has been written that the
// stored count does not cover. In Due, either the restoring write has not happened, and the next
// leader makes it, or it has, and the next view shows the count to be back. Nobody can lower the
// group before that has been stored, since their write stores it first.
//
// What if the 0 is still in flight at the resume? It is reserved, even for a lone group, and a
// group with an open reservation stays Due.
//
// What if the role is deleted? The ledger stays. A role of the same name that begins stopped goes
// on with it. One that begins running must change no count, so the count is Left.
//
// What is not covered? A write that the guard does not see, in the moment between a restore and
// its being stored, if the leader also dies in that moment.

// Phase says what is to become of an earlier count.
type Phase string

const (
	// Running is for a role with stoppedWhen. The operator's 0 may be seen before its stop is, so the
	// count is kept all the time.
	Running Phase = "Running"
	// Stopping means that the stop has yet to reach the group. Its count is taken again when it does, so
	// that a write just before the stop is not lost.
	Stopping Phase = "Stopping"
	// Due means that the count is to be restored. What is written during the stop does not change it.
	Due Phase = "Due"
	// Left means that the stop has ended without its role. The count is Due again if the role is
	// stopped while the group is still at 0.
	Left Phase = "Left"
)

// isOwed reports whether a stop has taken, or is about to take, replicas that have not come back.
func (e EarlierCount) isOwed() bool { return e.Stop != "" && e.Replicas > 0 }

// Owes reports whether any count has yet to come back from a stop.
func (l *Ledger) Owes() bool { return slices.ContainsFunc(l.Earlier, EarlierCount.isOwed) }

// Owed lists those counts.
func (l *Ledger) Owed() []EarlierCount {
	return slices.DeleteFunc(slices.Clone(l.Earlier), func(e EarlierCount) bool { return !e.isOwed() })
}

// isPending reports whether the count is restored when the role runs.
func (e EarlierCount) isPending() bool { return e.Phase == Stopping || e.Phase == Due }

// sighting is what a live view shows of a group.
type sighting struct {
	replicas int32
	// stop says who has stopped the role, if anybody, and generation is the role's.
	stop       Stop
	generation int64
	// unsure is set if it is not known whether the role is stopped, or a write is in flight.
	unsure bool
	// zeroReserved is set if the ledger still has a reservation of 0 for the group, open or closed.
	zeroReserved bool
	// followed is set if the count is to be kept while the group runs.
	followed bool
	// restored is GroupFacts.Restored.
	restored bool
}

// advance is the state machine.
func advance(e EarlierCount, s sighting) EarlierCount {
	if e.Phase == Left && s.replicas > 0 {
		e = EarlierCount{}
	}
	switch {
	case s.stop != "":
		return advanceStopped(e, s)
	case s.unsure, e.Phase == Left:
		return e
	// Plimsoll knows whether its own stop has reached a group. An operator's may have come and gone unseen.
	case e.Phase == Stopping && e.Stop == StopBySpec && (s.replicas > 0 || !s.zeroReserved):
	case e.Stop != "" && s.replicas < e.Replicas && !s.restored:
		e.Phase = Due
		return e
	}
	if s.followed {
		return EarlierCount{Phase: Running, Replicas: s.replicas}
	}
	return EarlierCount{}
}

func advanceStopped(e EarlierCount, s sighting) EarlierCount {
	ours := s.stop == StopBySpec && s.replicas > 0
	switch {
	case e.Phase == Due:
		// In another generation the role may have run in between, and restoring only raises.
		if e.Generation != s.generation {
			e.Replicas = max(e.Replicas, s.replicas)
		}
		if ours {
			e.Stop = s.stop
		}
	case s.replicas == 0:
		// This 0 is the work of the stop, and replaces no count.
		e.Phase, e.Stop = Due, cmp.Or(e.Stop, s.stop)
	// An operator may go down by steps, so only its first is taken for the count: see noteChange.
	case ours || e.Phase != Stopping:
		e.Phase, e.Replicas, e.Stop = Stopping, s.replicas, s.stop
	}
	e.Generation = s.generation
	return e
}

func (l *Ledger) earlier(group string) EarlierCount {
	return *cmp.Or(find(l.Earlier, func(e *EarlierCount) bool { return e.Name == group }), &EarlierCount{})
}

// setEarlier stores a group's count or, if that has no phase, removes it.
func (l *Ledger) setEarlier(group string, e EarlierCount) {
	e.Name = group
	switch i := slices.IndexFunc(l.Earlier, func(e EarlierCount) bool { return e.Name == group }); {
	case i >= 0 && e.Phase == "":
		l.Earlier = slices.Delete(l.Earlier, i, i+1)
	case i >= 0:
		l.Earlier[i] = e
	case e.Phase != "":
		l.Earlier = append(l.Earlier, e)
	}
}

// Pending lists the counts that are restored when the role runs.
func (b *Book) Pending() []EarlierCount {
	return slices.DeleteFunc(slices.Clone(b.stored.Earlier), func(e EarlierCount) bool { return !e.isPending() })
}

// IsPending reports whether a group's count is among Pending.
func (b *Book) IsPending(group string) bool { return b.stored.earlier(group).isPending() }

// Unrestored lists the counts that a stop has taken, and that the role as it is will not bring back.
func (b *Book) Unrestored() []EarlierCount {
	return slices.DeleteFunc(slices.Clone(b.stored.Earlier), func(e EarlierCount) bool {
		return !e.isOwed() || e.Phase != Left && b.groups.Group(e.Name) != nil
	})
}

// In gives the key of the holder in a namespace.
func (h Holder) In(namespace string) workloads.Key {
	return workloads.Key{Kind: schema.GroupKind{Group: h.APIGroup, Kind: h.Kind}, Namespace: namespace, Name: h.Name}
}

// noteStops advances every group of a role.
//
// A live view reads the owner after the workloads. So if it shows the role running, a 0 in it was
// not the work of an operator's stop.
func (b *Book) noteStops(next *Ledger, f Facts) {
	follows := b.role.Spec.StoppedWhen != ""
	if f.Stop == "" && !follows && len(next.Earlier) == 0 {
		return
	}
	b.noteLeft(next, f)
	for _, g := range b.groups.AllGroups() {
		facts, e := f.Of(g.Name), next.earlier(g.Name)
		if facts.InDoubt {
			continue
		}
		e = advance(e, sighting{
			replicas: g.Replicas, stop: f.Stop, generation: b.role.Generation,
			// While another role has stopped the group, its 0 says nothing about its count.
			unsure:       f.StopUnknown || e.Phase == Running && facts.MayBeStopped || b.InFlight(g),
			zeroReserved: b.stored.reservesZero(g.Name),
			followed:     follows && !facts.Forbidden && !facts.MayBeStopped,
			restored:     facts.Restored,
		})
		if e.Stop != "" {
			e.Holder = Holder{g.Holder.Kind.Group, g.Holder.Kind.Kind, g.Holder.Name}
		}
		next.setEarlier(g.Name, e)
	}
}

// noteLeft finds the counts whose stop has ended without them. A group that is gone keeps its count
// during the stop, since it may be created again. With no groups at all there is no owner to ask
// whether the role is stopped.
func (b *Book) noteLeft(next *Ledger, f Facts) {
	var gone int
	for _, e := range slices.Backward(b.stored.Earlier) {
		isGone := b.groups.Group(e.Name) == nil && f.Stop == "" && !f.StopUnknown && len(b.groups.AllGroups()) > 0
		// Ending a stop is an edit, so a running role of generation 1 never made this one.
		beganRunning := e.Stop == StopBySpec && f.Stop == "" && b.role.Generation == 1
		if isGone {
			gone++
		}
		if isGone || beganRunning {
			e.Phase = Left
			if !e.isOwed() || isGone && gone > maxGone {
				e.Phase = ""
			}
			next.setEarlier(e.Name, e)
		}
	}
}

// noteChange is for a change that is about to be made. It reports whether the stop's state depends
// on it, so that it must be reserved.
func (b *Book) noteChange(next *Ledger, f Facts, direct bool, c Change) bool {
	g, e := b.groups.Group(c.Group), next.earlier(c.Group)
	switch {
	case c.Leaves || g == nil:
		return false
	case f.Stop == StopByOperator && g.Entry != nil && direct:
		// An operator's stop does not write the declared count, so whoever does means it for afterwards.
		e.Replicas = c.Replicas
	case f.Stop == StopByOperator && e.Phase == Stopping:
		e.Phase, e.Replicas = Due, g.Replicas
	case f.Of(c.Group).MayBeStopped:
		return f.Stop != "" && c.Replicas == 0
	// The stop may be seen before this 0 is, and must not take it for its own.
	case e.Phase == Running && c.Replicas == 0,
		// The group has its count, and is only waiting for a write in flight, which this one replaces.
		e.isPending() && g.Replicas >= e.Replicas:
		e.Replicas = c.Replicas
	default:
		// The ledger may have been read before the count was restored, and the group after it was lowered
		// again. Reserving fails then.
		return e.isPending() && !direct
	}
	next.setEarlier(c.Group, e)
	return true
}

// NoteWritten is for a stop's or a restore's write that has just succeeded, and was made on the ledger
// acted. The next view would show the same, unless a write that the guard does not see came first.
func (l *Ledger) NoteWritten(acted *Ledger, group string, replicas int32) {
	switch e := l.earlier(group); {
	case e != acted.earlier(group):
	case replicas == 0 && e.Phase == Stopping:
		e.Phase = Due
		l.setEarlier(group, e)
	case replicas > 0 && e.Phase == Due:
		l.setEarlier(group, EarlierCount{Phase: Running, Replicas: replicas})
	}
}

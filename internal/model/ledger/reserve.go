package ledger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// How the sum of a role holds while its groups are written at once.
//
// What is the accident? Under a floor of 3, two requests each see a=2 and b=2, and each lower
// their own group to 1. Both writes are conditional, but on different objects, so both succeed.
//
// What prevents it? Before it writes a group, a request reserves the new count in the role's
// Ledger, by a conditional write. One of the two loses there and looks again. It then counts
// the reserved group as the lower of old and new for floors, and the higher for limits.
//
// When is a reservation closed? It names the resourceVersion that the workload's write is
// conditional on. Once the workload has another, that write has happened or never can, and
// the workload's own count is the truth again. Closing takes no write, and no clock.
//
// What if a cache is behind? The ledger names the version of every group that the last
// reservation saw. A view with an older version of one, or other groups, is not used.
// A view with an older ledger loses the conditional write.
//
// What if a replica dies, or only pauses, between its two writes? The reservation stays open.
// Whoever finds it in the way releases it, which moves the workload's resourceVersion and
// not its count, so that the late write must fail. A timer decides when to do that, but a
// wrong guess only costs the slow request a retry.
//
// What if the workload's write is denied? The request knows then that its write will never
// happen, and takes its own reservation out.
//
// What about writes that others make? The guard reserves for them in the same way before it
// lets them pass. kube-apiserver makes such a write conditional on the version that the guard
// was shown, and asks again if that has moved, so these reservations close in the same way too.
// But the guard never hears of a later denial, and a creation has no version to move. So they
// also end by the clock, well after kube-apiserver has given the request up.
//
// What does a role with one group pay? Nothing, as lone.go explains. A write that rests on the ledger is
// reserved all the same.

const (
	// kube-apiserver gives a write up after 34 seconds. A direct reservation must last
	// directAtLeast, which leaves room for clocks that differ, and is made for directFor.
	directAtLeast = 50 * time.Second
	directFor     = time.Minute
	// maxDirect is how many direct writes to one object may be open. With maxDirectBytes, which
	// is for those of the whole role, it bounds a ledger's size.
	maxDirect      = 16
	maxDirectBytes = 512 << 10
)

// Write is a write to one object that is about to be made, or let pass.
type Write struct {
	Holder string
	// Direct is set for a write by somebody else.
	Direct bool
	// Unfenced is set if no fence for a later ledger has led to the version that is written over.
	Unfenced bool
	Changes  []Change
}

// Change is what a Write does to one group.
type Change struct {
	Group    string
	Replicas int32
	// Leaves is set if the group leaves the role, and Confirmed if the change took a confirmation.
	Leaves, Confirmed bool
	// Orphans is set for a deletion that leaves the pods, and Fresh for a creation that shows no sign of a past.
	Orphans, Fresh bool
	Dropped        constraints.Dropped
}

// Prepare returns the ledger that must be stored before a write, and whether that reserves its
// counts. It fails with ErrStale if that takes a live view, and this is none.
func (b *Book) Prepare(f Facts, w Write) (next *Ledger, reserved bool, err error) {
	switch {
	case len(w.Changes) == 0 && (!f.Live || len(b.stored.Spent) == 0):
		return b.stored, false, nil
	case len(w.Changes) == 0:
		// A confirmation that is being written again must not be taken for the one that is spent.
		return b.Observe(f), false, nil
	case f.Live:
		next = b.Observe(f)
	case b.needsHistory(f, w):
		return nil, false, ErrStale
	default:
		next = b.stored.Next()
	}
	// A group that is created at 0 in a stopped role is part of a restore, and changes no sum.
	if f.Stop != "" && !slices.ContainsFunc(w.Changes, func(c Change) bool { return c.Replicas > 0 || b.groups.Group(c.Group) != nil }) {
		return b.stored, false, nil
	}
	reserved = b.mayRace(f, w.Holder) || b.restsOnLedger(f, w)
	if !reserved {
		reserved = !b.goesAlone(next, f, w)
	}
	for _, c := range w.Changes {
		b.noteRemoval(next, c)
		b.noteGranted(next, c)
		reserved = b.noteChange(next, f, w.Direct, c) || reserved
	}
	b.keepOpen(next, reserved)
	if reserved {
		err = b.reserve(next, w)
	}
	// Only a write to the ledger shows that the cache was good enough.
	if err == nil && w.Direct && !f.Live && b.stored.ListsSiblings() && !b.Differs(next) {
		err = ErrStale
	}
	return next, reserved, err
}

// needsHistory reports whether the ledger has more to learn before a write than its reservation.
func (b *Book) needsHistory(f Facts, w Write) bool {
	return f.Stop != "" || b.hasStepRules() || len(b.stored.Seen) > 0 || slices.ContainsFunc(w.Changes, func(c Change) bool {
		g := b.groups.Group(c.Group)
		// The cache may have missed a stop, which must learn the count that this 0 replaces.
		return c.Replicas == 0 || g != nil && g.Confirmation() != nil
	})
}

// mayRace reports whether writes to other objects could change the role's sum at the same time.
func (b *Book) mayRace(f Facts, holder string) bool {
	groups := b.groups.AllGroups()
	return slices.ContainsFunc(groups, func(g *workloads.Group) bool { return g.Holder.Name != holder }) ||
		slices.ContainsFunc(b.openDirect(), func(d DirectWrite) bool { return d.Holder != holder }) ||
		slices.ContainsFunc(b.promised(), func(s Step) bool { return b.groups.Group(s.Group) == nil }) ||
		// Another first group may be on its way.
		len(groups) == 0 && b.sharesLimit(f)
}

// restsOnLedger reports whether a write is only right if the ledger is still as it was read. A count
// that has gone and come back since then shows neither its step, nor its members, nor the confirmation that it spent.
func (b *Book) restsOnLedger(f Facts, w Write) bool {
	return f.ReadsLastStep || b.countsMembers() || slices.ContainsFunc(w.Changes, func(c Change) bool {
		g := b.groups.Group(c.Group)
		return g != nil && g.Confirmation() != nil && g.Confirmation().To == c.Replicas && !c.Leaves
	})
}

// keepOpen drops the reservations that are closed. If any is left or to come, it notes the
// versions that showed the others to be closed.
func (b *Book) keepOpen(next *Ledger, more bool) {
	next.Direct, next.Groups = b.openDirect(), nil
	if !more && len(next.Direct) == 0 && len(workloads.Holders(b.groups.AllGroups())) < 2 {
		return
	}
	for _, g := range b.groups.AllGroups() {
		next.Groups = append(next.Groups, Version{g.Name, g.Holder.UID, g.Holder.ResourceVersion, slices.Clone(b.reservedByPlimsoll(g))})
	}
}

func (b *Book) reserve(next *Ledger, w Write) error {
	if !w.Direct {
		for _, c := range w.Changes {
			own := next.Version(c.Group)
			own.Reserved = append(own.Reserved, c.Replicas)
		}
		return nil
	}
	wanted := DirectWrite{Holder: w.Holder, ResourceVersion: b.versionOf(w.Holder), Counts: map[string]int32{}, Until: metav1.NewTime(b.now.Add(directFor))}
	for _, c := range w.Changes {
		wanted.Counts[c.Group] = c.Replicas
	}
	// The webhook may have been called again, or the write may be a retry.
	if same := find(next.Direct, func(d *DirectWrite) bool { return d.Holder == w.Holder && maps.Equal(d.Counts, wanted.Counts) }); same != nil {
		if same.Until.Sub(b.now) < directAtLeast {
			*same = wanted
		}
		return nil
	}
	next.Direct = append(next.Direct, wanted)
	var open, size int
	for _, d := range next.Direct {
		if d.Holder == w.Holder {
			open++
		}
		for group := range d.Counts {
			size += len(group) + len(`"":2147483647,`)
		}
	}
	if open > maxDirect || size > maxDirectBytes {
		return fmt.Errorf("%d other counts for %s have passed in the last minute, and none has been written", open-1, w.Holder)
	}
	return nil
}

// Withdraw takes out a reservation of Plimsoll's whose write is known never to happen.
func (l *Ledger) Withdraw(g *workloads.Group, replicas int32) {
	if entry := l.Version(g.Name); entry != nil && entry.ResourceVersion == g.Holder.ResourceVersion {
		if i := slices.Index(entry.Reserved, replicas); i >= 0 {
			entry.Reserved = slices.Delete(entry.Reserved, i, i+1)
		}
	}
}

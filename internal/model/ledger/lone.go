package ledger

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// How a role with one group does without reservations, and still gains a second.
//
// What is the accident? Under a limit of 8, a request raises the lone group a from 2 to 8, and its write
// is slow. Meanwhile b is created with 6, which fits beside 2. Then the write is stored.
//
// Why only a limit? A lone group keeps the floor by itself, whatever joins it.
//
// What prevents it? The first step up stores Lone in the ledger, and later ones need no write. Whoever would
// raise the sum through another object finds Lone, and ends it in three steps. It sets Until, so that
// further steps up are reserved. It fences the lone object, so that those in flight fail and are judged again.
// Then it takes Lone out, and reads everything anew.
//
// What if a replica still has the ledger from before Until? The fence leaves the ledger's version on the object. A
// watch passes that version on its way to any later one, so the replica knows that its ledger is too old, and reserves.
//
// What if the replica dies between the steps, or the fence is denied? The next request takes them again. After
// Until no fence is needed, since kube-apiserver has given up every write that it could stop.

// sharesLimit reports whether a group that is yet to come would count toward a limit.
func (b *Book) sharesLimit(f Facts) bool { return f.HasLimit && b.role.Spec.Workloads.Name == "" }

func (b *Book) raises(group string, replicas int32) bool {
	g := b.groups.Group(group)
	return g == nil && replicas > 0 || g != nil && replicas > g.Replicas
}

// goesAlone reports whether a write to the role's only object needs no reservation. It may set Lone for that.
func (b *Book) goesAlone(next *Ledger, f Facts, w Write) bool {
	groups := b.groups.AllGroups()
	if len(groups) == 0 || f.Audit || !b.sharesLimit(f) || !slices.ContainsFunc(w.Changes, func(c Change) bool { return b.raises(c.Group, c.Replicas) }) {
		return true
	}
	own := Lone{UID: groups[0].Holder.UID}
	if b.stored.Lone == nil {
		next.Lone = &own
		return true
	}
	return *b.stored.Lone == own && w.Unfenced
}

// LoneInTheWay reports whether Lone must be ended before some groups get some counts. holder has those that are new, if it is
// known. fence is a group of the object to fence for that, or nil if no write to it can be in flight.
func (b *Book) LoneInTheWay(holder string, counts map[string]int32) (inTheWay bool, fence *workloads.Group) {
	lone := b.stored.Lone
	if lone == nil {
		return false, nil
	}
	isLone := func(g *workloads.Group) bool { return g != nil && g.Holder.UID == lone.UID }
	if i := slices.IndexFunc(b.groups.AllGroups(), isLone); i >= 0 {
		if g := b.groups.AllGroups()[i]; g.Holder.Name == holder {
			return false, nil
		} else if lone.Until.IsZero() || b.now.Before(lone.Until.Time) {
			fence = g
		}
	}
	for group, replicas := range counts {
		inTheWay = inTheWay || b.raises(group, replicas) && !isLone(b.groups.Group(group))
	}
	return inTheWay, fence
}

// EndingLone returns the ledger to store before the fence.
func (b *Book) EndingLone() *Ledger {
	next := b.stored.Next()
	if next.Lone.Until.IsZero() {
		next.Lone.Until = metav1.NewMicroTime(b.now.Add(directFor))
	}
	return next
}

// noteLone takes out a Lone that somebody began to end, once no fence is needed for that.
func (b *Book) noteLone(next *Ledger) {
	if lone := next.Lone; lone != nil && !lone.Until.IsZero() && !b.now.Before(lone.Until.Time) {
		next.Lone = nil
	}
}

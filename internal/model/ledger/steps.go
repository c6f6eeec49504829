package ledger

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// maxGone is how many groups that have left the role a ledger remembers, in each of its lists.
const maxGone = 100

// LastSteps says when any group last moved down, and up. A step is dated when it is seen, not when it
// is granted. So one that is denied later costs no interval, and one behind Plimsoll's back counts too.
// A step that the ledger has yet to hear of is dated now.
func (b *Book) LastSteps(now time.Time) (down, up time.Time) {
	down, up = b.stored.LastDown.Time, b.stored.LastUp.Time
	for _, seen := range b.stored.Seen {
		switch g := b.groups.Group(seen.Name); {
		// An entry that is gone has taken a step to 0. A workload that is gone has been removed.
		case g == nil && seen.Replicas > 0 && b.role.Spec.Workloads.Counts != nil, g != nil && g.Replicas < seen.Replicas:
			down = now
		case g != nil && g.Replicas > seen.Replicas:
			up = now
		}
	}
	return down, up
}

func (b *Book) noteSteps(next *Ledger, f Facts) {
	next.Seen = nil
	next.LastDown, next.LastUp = metav1.NewMicroTime(f.LastDown.Truncate(time.Microsecond)), metav1.NewMicroTime(f.LastUp.Truncate(time.Microsecond))
	for _, g := range b.groups.AllGroups() {
		if f.ReadsLastStep {
			next.Seen = append(next.Seen, Seen{Name: g.Name, Replicas: g.Replicas})
		}
	}
}

// IsSpent reports whether the change that a group's annotation confirms has been made already.
func (b *Book) IsSpent(g *workloads.Group) bool {
	c := g.Confirmation()
	return c != nil && slices.ContainsFunc(b.stored.Spent, func(s Spent) bool {
		return s.Group == g.Name && s.Value == c.String() && (s.Unless == "" || s.Unless != g.Holder.UID)
	})
}

// noteConfirmations marks a confirmation as spent once its group has the count that it leads to,
// and forgets that once the annotation has changed. Those of groups that are gone are kept, since
// the same manifest may bring both back.
func (b *Book) noteConfirmations(next *Ledger) {
	var gone int
	next.Spent = nil
	for _, spent := range slices.Backward(b.stored.Spent) {
		g := b.groups.Group(spent.Group)
		if g == nil {
			spent.Unless, gone = "", gone+1
		}
		if g == nil && gone <= maxGone || g != nil && g.Confirmation() != nil && g.Confirmation().String() == spent.Value {
			next.Spent = append(next.Spent, spent)
		}
	}
	slices.Reverse(next.Spent)
	for _, g := range b.groups.AllGroups() {
		if c := g.Confirmation(); c != nil && c.To == g.Replicas && !b.IsSpent(g) {
			next.Spent = append(next.Spent, Spent{Group: g.Name, Value: c.String()})
		}
	}
}

// noteRemoval is for a removal that is about to pass on a confirmation. No later view could show that.
func (b *Book) noteRemoval(next *Ledger, c Change) {
	if g := b.groups.Group(c.Group); g != nil && c.Leaves && c.Confirmed {
		spent := Spent{Group: g.Name, Value: constraints.Confirmation{From: g.Replicas}.String(), Unless: g.Holder.UID}
		if !slices.Contains(next.Spent, spent) {
			next.Spent = append(next.Spent, spent)
		}
	}
}

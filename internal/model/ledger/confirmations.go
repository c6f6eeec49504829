package ledger

import (
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// IsSpent reports whether the change that a group's annotation confirms has been made already.
func (b *Book) IsSpent(g *workloads.Group) bool {
	return b.isNotedSpent(g) || b.hasShifted(g)
}

// hasShifted reports whether a change of the first ordinal, which the ledger has yet to learn of, was the confirmed step.
// That is a step to a count that the group never shows, so the next one could follow at once.
func (b *Book) hasShifted(g *workloads.Group) bool {
	c, seen := g.Confirmation(), b.stored.LastSeen(g.Name)
	return c != nil && seen != nil && seen.FirstOrdinal != g.FirstOrdinal() && c.To == seen.kept(g)
}

func (b *Book) isNotedSpent(g *workloads.Group) bool {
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
		c := g.Confirmation()
		if c == nil || b.isNotedSpent(g) {
			continue
		}
		if c.To == g.Replicas || b.hasShifted(g) {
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

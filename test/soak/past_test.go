//go:build soak

package soak

// This file is the checker's model of what step rules remember. Plimsoll looks at a group before each
// write to it, and may look more often. So it may remember more than this, and never less.

import (
	"slices"
	"time"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// past is what must be remembered of a group.
type past struct {
	// proven is the part of the count that is no unfinished step up.
	proven int32
	// members is the most that has been proven since the role's last confirmed step.
	members int32
	// before is the count before the group last went to 0, and provenBefore its proven part.
	before, provenBefore int32
}

// provenAt is the proven part of a group's count as a write to it is decided.
func (h history) provenAt(w *write, p past) int32 {
	ready := w.from
	for _, c := range h.during(w.since, w) {
		ready = min(ready, c.groups[w.group].status.ready)
	}
	return max(p.proven, ready)
}

func (h history) remember() [][maxGroups]past {
	pasts := make([][maxGroups]past, len(h.changes))
	for i := 1; i < len(h.changes); i++ {
		pasts[i] = pasts[i-1]
		w, c := h.writes[i], h.changes[i]
		for g := range c.groups {
			if h.changes[i-1].spec == nil {
				pasts[i][g] = past{proven: c.groups[g].count, members: c.groups[g].count}
			}
		}
		if w == nil {
			continue
		}
		p := &pasts[i][w.group]
		proven := h.provenAt(w, *p)
		if w.to == 0 {
			p.before, p.provenBefore = w.from, proven
		}
		p.proven, p.members = min(proven, w.to), max(p.members, proven)
		// Plimsoll takes a confirmation for spent once it has seen its count. That may be later than this model does.
		for g := 0; g < maxGroups && (w.confirmed || h.changes[i-1].groups[w.group].confirmation == w.String()); g++ {
			pasts[i][g].members = pasts[i][g].proven
		}
	}
	return pasts
}

// undoes reports whether a step down may only take back replicas that have never been ready.
func (h history) undoes(w *write) bool {
	return w.down() && w.to >= h.provenAt(w, h.pasts[w.index-1][w.group]) && h.once(w, w.group, func(g group) bool { return g.ready&w.leaving() == 0 })
}

// members is how many members a group must count as when a write is decided.
func (h history) members(w *write, g int) int32 {
	members := h.pasts[w.index-1][g].members
	for _, p := range h.pasts[min(h.firstSince(w.since), w.index-1):w.index] {
		members = min(members, p[g].members)
	}
	if w.lifted() {
		return 0
	}
	return members
}

// joins reports whether a group rises from 0, past its earlier count, beside one that has run for ten minutes.
func (h history) joins(w *write) bool {
	runs := func(g group) bool {
		return g.count > 0 && w.since.Sub(time.Unix(g.created, 0)) > 10*time.Minute+time.Second
	}
	return w.to > h.pasts[w.index-1][w.group].before &&
		!slices.ContainsFunc(h.during(w.since, w), func(c change) bool { return !slices.ContainsFunc(c.groups[:], runs) })
}

// comesBackSmaller reports whether a group rises from 0 to less than it had and has room for, unconfirmed.
func (h history) comesBackSmaller(w *write) bool {
	if w.from > 0 || w.lifted() || h.spec.ScaleDown == nil || h.spec.ScaleDown.Allow != plimsoll.AllowConfirmed {
		return false
	}
	return w.to < h.pasts[w.index-1][w.group].provenBefore &&
		!slices.ContainsFunc(h.during(w.since, w), func(c change) bool { return c.sum()+w.to >= *c.spec.HardLimit })
}

//go:build soak

package soak

// This file is the checker's model of the step rules. A rule that looks at pods holds if it does
// for pods as they were at any moment of the request, since that is when Plimsoll reads them.

import (
	"slices"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func (w *write) down() bool { return w.to < w.from }

// leaving is the set of the pods that a step down takes.
func (w *write) leaving() ordinals { return below(w.from) &^ below(w.to) }

// lifted reports whether a person may have taken the step on a confirmation.
func (w *write) lifted() bool {
	return w.confirmed && slices.ContainsFunc(w.suspects, func(c call) bool { return c.by != autoscaler })
}

// once reports whether something was true of a group at any moment of a write's request.
func (h history) once(w *write, g int, is func(group) bool) bool {
	return slices.ContainsFunc(h.during(w.since, w), func(c change) bool { return is(c.groups[g]) })
}

// starts reports whether a step starts the role, brings a group back or repairs the role, which no rule on steps up holds back.
func (h history) starts(w *write) bool {
	c := h.changes[w.index]
	return !w.down() && (w.from == 0 && !h.joins(w) || slices.ContainsFunc(h.during(w.since, w), func(then change) bool { return then.sum()-w.from+w.to <= c.spec.Floor }))
}

func (h history) checkStep(w *write) string {
	rules := h.spec.ScaleUp
	if w.down() {
		rules = h.spec.ScaleDown
	}
	switch {
	case h.comesBackSmaller(w):
		return "a group came back smaller"
	case rules == nil || h.starts(w):
	case h.raft != nil && !h.keepsQuorum(w):
		return "a step lost the product its quorum"
	case h.raft != nil:
		h.seen[quorumsKept]++
	case h.undoes(w):
		h.seen[undos]++
	case rules.KeepReady == plimsoll.KeepReadyMajority && !h.keepsMajority(w):
		return "a step lost the majority"
	case rules.LeaveWhen != "" && !h.once(w, w.group, func(g group) bool { return w.leaving()&^g.drained == 0 }):
		return "a pod left undrained"
	// A confirmation lifts the rules below, and not those above.
	case w.lifted():
		h.seen[confirmations]++
	case rules.Allow == plimsoll.AllowConfirmed:
		return "a step was not confirmed"
	case rules.MaxStep != nil && max(w.to-w.from, w.from-w.to) > *rules.MaxStep:
		return "a step was too large"
	case rules.Interval != nil && h.tooSoon(w, rules):
		return "a step came too soon"
	case rules.WhenSettled && !h.isSettled(w):
		return "a step was taken while the role was not settled"
	}
	return ""
}

func (h history) tooSoon(w *write, rules *plimsoll.StepRules) bool {
	overlapping := h.writesDuring(w)
	for j := w.index - 1; j > 0 && h.changes[j].after.Add(rules.Interval.Duration).After(h.changes[w.index].before); j-- {
		other := h.writes[j]
		if other == nil || other.down() != w.down() {
			continue
		}
		// A step that no interval holds may have been decided after this one.
		if free := other.lifted() || h.starts(other) || h.undoes(other); !free || !slices.Contains(overlapping, other) {
			return true
		}
	}
	return false
}

// countsOf lists the counts that a group may have had when a write was decided: the one at the write,
// and those before steps that were stored meanwhile and that the write need not have held back.
func (h history) countsOf(w *write, g int, free func(*write) bool) []int32 {
	counts := []int32{h.changes[w.index-1].groups[g].count}
	for _, other := range slices.Backward(h.writesDuring(w)) {
		if other.group != g {
			continue
		} else if g == w.group || !free(other) {
			break
		}
		counts = append(counts, other.from)
	}
	return counts
}

func (h history) isSettled(w *write) bool {
	free := func(w *write) bool {
		return h.starts(w) || h.undoes(w) || w.down() && h.once(w, w.group, func(g group) bool { return g.present&w.leaving() == 0 })
	}
	if free(w) {
		return true
	}
	for g := range h.groups {
		if !slices.ContainsFunc(h.countsOf(w, g, free), func(count int32) bool {
			seen := func(is group) bool { return is.count == count && is.status.observedGeneration == is.generation }
			if w.down() {
				return h.once(w, g, seen) && h.once(w, g, func(is group) bool { return is.present == below(count) && is.ready == is.present })
			}
			// A step up goes by the status.
			return h.once(w, g, func(is group) bool { return seen(is) && is.status.pods == count && is.status.ready == count })
		}) {
			return false
		}
	}
	return true
}

// keepsMajority is for a role of two groups.
func (h history) keepsMajority(w *write) bool {
	free := func(w *write) bool {
		return !w.down() || h.once(w, w.group, func(g group) bool { return g.ready&w.leaving() == 0 })
	}
	sibling := 1 - w.group
	return free(w) || slices.ContainsFunc(h.countsOf(w, sibling, free), func(count int32) bool {
		return h.once(w, w.group, func(own group) bool {
			return h.once(w, sibling, func(other group) bool {
				members := max(w.from, own.present.len(), h.members(w, w.group)) + max(count, other.present.len(), h.members(w, sibling))
				return 2*((own.ready&below(w.to)).len()+(other.ready&below(count)).len()) > members
			})
		})
	})
}

//go:build soak

package soak

import (
	"slices"
	"time"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// fits reports whether a spec lets a sum go from one value to another: into the bounds, or no further out.
// A state from before the role was registered has no spec, and excuses nothing.
func fits(spec *plimsoll.ScalingRoleSpec, from, to int32) bool {
	if spec == nil {
		return false
	} else if spec.Stopped {
		return to < from
	}
	return to >= min(spec.Floor, from) && to <= max(*spec.HardLimit, from)
}

// checkBounds goes by the siblings as etcd had them at the write, and by any spec that held during its request.
func (h history) checkBounds(w *write) string {
	from, to := h.changes[w.index-1].sum(), h.changes[w.index].sum()
	fitsSince := func(t time.Time) bool {
		return slices.ContainsFunc(h.during(t, w), func(c change) bool { return fits(c.spec, from, to) })
	}
	// A sibling's write may have been decided after this one, under an older spec, and stored before it.
	since, lagging := w.since, w.by(autoscaler)
	for _, other := range h.writesDuring(w) {
		if lagging = lagging || other.by(autoscaler); other.since.Before(since) {
			since = other.since
		}
	}
	switch {
	case fitsSince(since), h.fitsAsRelease(w):
	// Nothing wakes a stopped role, however stale a cache is.
	case lagging && fitsSince(since.Add(-maxLag)) && (w.from > 0 || !h.changes[w.index].spec.Stopped):
		h.seen[beforeEdit]++
	case h.fitsWithDeleted(w):
		h.seen[beforeDeletion]++
	default:
		return "a write broke the bounds"
	}
	return ""
}

// writesDuring lists the writes that were stored between a write's request and the write.
func (h history) writesDuring(w *write) (writes []*write) {
	for j := h.firstSince(w.since) + 1; j < w.index; j++ {
		if other := h.writes[j]; other != nil {
			writes = append(writes, other)
		}
	}
	return writes
}

// fitsWithDeleted reports whether a write is right if it came before a deletion that was stored during its request.
func (h history) fitsWithDeleted(w *write) bool {
	return slices.ContainsFunc(h.writesDuring(w), func(other *write) bool {
		before, after := h.changes[w.index-1], h.changes[w.index]
		// The group may be back already.
		was := other.from - before.groups[other.group].count
		return !h.changes[other.index].groups[other.group].exists && fits(after.spec, before.sum()+was, after.sum()+was)
	})
}

// checkCreation holds a new group to the limit. Floors only warn there.
func (h history) checkCreation(w *write) string {
	before, after := h.changes[w.index-1], h.changes[w.index]
	if after.sum() <= max(*after.spec.HardLimit, before.sum()) {
		return ""
	}
	return "a creation broke the limit"
}

func (h history) checkDeletion(w *write) string {
	if h.seen[deletions]++; h.spec.Removal != plimsoll.RemovalConfirmed || w.from == 0 {
		return ""
	} else if !w.confirmed {
		return "a group was deleted unconfirmed"
	}
	h.seen[confirmations]++
	return ""
}

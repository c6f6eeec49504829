//go:build soak

package soak

import (
	"fmt"
	"net/http"
	"slices"
)

func (s state) stopped() bool { return s.spec != nil && s.spec.Stopped }

// isMove reports whether a write may be a stop's or a restore's. Those have no request.
func (h history) isMove(w *write) bool {
	recent := h.during(h.changes[w.index].after.Add(-maxMove), w)
	if w.to == 0 {
		return slices.ContainsFunc(recent, change.stopped)
	}
	_, resume := h.stopBefore(w.index)
	// A request that outlasts a stop may be answered with the version that a restore wrote as that stop began.
	outlastsStop := func(c call) bool {
		return h.changes[w.index].stopped() && slices.ContainsFunc(h.changes[w.index:], func(later change) bool { return !later.stopped() && later.after.Before(c.end) })
	}
	granted := slices.ContainsFunc(w.suspects, func(c call) bool { return c.code == http.StatusOK && !outlastsStop(c) })
	return resume >= 0 && !w.down() && !granted && slices.ContainsFunc(recent, func(c change) bool {
		return !c.stopped() && fits(c.spec, h.changes[w.index-1].sum(), h.changes[w.index].sum())
	})
}

// stopBefore finds the edits that began and ended the last stop to end before a change, or -1.
func (h history) stopBefore(i int) (stop, resume int) {
	resume = -1
	for j := i - 1; j > 0; j-- {
		switch was, is := h.changes[j-1].stopped(), h.changes[j].stopped(); {
		case was && !is:
			resume = j
		case !was && is && resume >= 0:
			return j, resume
		}
	}
	return -1, -1
}

// counts lists what a group held from one change up to another.
func (h history) counts(group, from, to int) (counts []int32) {
	for _, c := range h.changes[from : to+1] {
		counts = append(counts, c.groups[group].count)
	}
	return slices.Compact(counts)
}

// checkResume requires that each group which a stop took to 0 comes back to a count that it
// had when the stop began, or that a request in flight gave it.
func (h history) checkResume(resume int) string {
	if h.hurried {
		return ""
	}
	stop, _ := h.stopBefore(resume + 1)
	for g := range h.groups {
		earlier := h.counts(g, stop, resume)
		if earlier[0] == 0 || h.changes[resume].groups[g].count != 0 {
			continue
		}
		// After a stop that was cleared halfway, restoring may still have been due. It only raises.
		if from, to := h.stopBefore(stop); to >= 0 && h.changes[to].sum() > 0 {
			earlier = append(earlier, slices.DeleteFunc(h.counts(g, from, to), func(n int32) bool { return n <= earlier[0] })...)
		}
		next := slices.IndexFunc(h.changes[resume:], func(c change) bool { return c.groups[g].count != 0 })
		switch {
		case next >= 0 && h.changes[resume+next].restores(g, earlier):
			h.seen[restores]++
		case next >= 0 && h.isRequested(resume+next), h.askedForZero(g, h.changes[stop]):
			h.seen[aroundStop]++
		default:
			return fmt.Sprintf("a group lost its earlier count: group %d had one of %v", g, earlier)
		}
	}
	return ""
}

// restores reports whether a group is back at an earlier count, or above one only to reach the floor.
// A request during a stop may leave less than the floor.
func (s state) restores(group int, earlier []int32) bool {
	back := s.groups[group].count
	return slices.ContainsFunc(earlier, func(n int32) bool {
		return n == back || 0 < n && n < back && s.sum() <= s.spec.Floor
	})
}

// isRequested reports whether a change may be a request's write.
func (h history) isRequested(i int) bool { return h.writes[i] != nil && len(h.writes[i].suspects) > 0 }

// askedForZero reports whether a request may have taken a group to 0 as a stop began.
func (h history) askedForZero(group int, stop change) bool {
	return slices.ContainsFunc(h.calls, func(c call) bool {
		return c.code/100 != 4 && c.group == group && c.requested == 0 && c.start.Before(stop.before) && c.end.After(stop.after)
	})
}

// checkRestoredOnce requires that, from one resume to the next, at most one raise is no
// request's doing. It is for a lone group, which no sibling can keep from coming back in one go.
func (h history) checkRestoredOnce(resume int) string {
	_, from := h.stopBefore(resume)
	if from < 0 || h.groups > 1 {
		return ""
	}
	var raises []int64
	for j := from; j < resume; j++ {
		if w := h.writes[j]; w != nil && !w.down() && len(w.suspects) == 0 {
			raises = append(raises, h.changes[j].revision)
		}
	}
	if len(raises) > 1 {
		return fmt.Sprintf("the stop before this one was restored more than once, at %v", raises)
	}
	return ""
}

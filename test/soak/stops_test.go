//go:build soak

package soak

import (
	"fmt"
	"net/http"
	"slices"
)

// stopBefore finds the edits that began and ended the last stop to end before a change, or -1.
func (h history) stopBefore(i int) (stop, resume int) {
	stop, resume = -1, -1
	for j := i - 1; j >= 0; j-- {
		switch spec := h.changes[j].spec; {
		case spec == nil:
		case spec.Stopped && resume >= 0:
			stop = j
		case !spec.Stopped && stop >= 0:
			return stop, resume
		case !spec.Stopped:
			resume = j
		}
	}
	return -1, -1
}

// counts lists what a group held from one change up to another.
func (h history) counts(group, from, to int) (counts []int32) {
	for _, s := range h.states[from : to+1] {
		counts = append(counts, s.counts[group])
	}
	return slices.Compact(counts)
}

// checkResume requires that each group which a stop took to 0 comes back to a count that it
// had when the stop began, or that a request in flight gave it.
func (h history) checkResume(stop, i int, seen *tally) string {
	if h.hurried {
		return ""
	}
	for g := range h.groups {
		earlier := h.counts(g, stop, i)
		if earlier[0] == 0 || h.states[i].counts[g] != 0 {
			continue
		}
		// After a stop that was cleared halfway, restoring may still have been due. It only raises.
		if from, to := h.stopBefore(stop); to >= 0 && h.states[to].sum() > 0 {
			earlier = append(earlier, slices.DeleteFunc(h.counts(g, from, to), func(n int32) bool { return n <= earlier[0] })...)
		}
		next := slices.IndexFunc(h.changes[i:], func(c change) bool { return c.spec == nil && c.group == g && c.count != 0 })
		if next >= 0 && slices.Contains(earlier, h.changes[i+next].count) {
			seen.Restores++
		} else if !h.overtaken(g, h.changes[stop], h.changes[i]) {
			return fmt.Sprintf("group %d lost its earlier count, one of %v", g, earlier)
		}
	}
	return ""
}

// overtaken reports whether a request may have set a group's count as a stop began or ended,
// or used up room that the group's earlier count needed.
func (h history) overtaken(group int, stop, resume change) bool {
	return slices.ContainsFunc(h.calls, func(c call) bool {
		during := func(edit change) bool { return c.start.Before(edit.before) && c.end.After(edit.after) }
		return c.code != http.StatusForbidden && c.code != http.StatusConflict && (during(resume) || c.group == group && c.requested == 0 && during(stop))
	})
}

// checkRestoredOnce requires that, from one resume to the next, at most one raise is no
// request's doing. It is for a lone group, which no sibling can keep from coming back in one go.
func (h history) checkRestoredOnce(i int) string {
	_, from := h.stopBefore(i)
	if from < 0 || h.groups > 1 {
		return ""
	}
	var restores []int64
	for j := from; j < i; j++ {
		c := h.changes[j]
		if c.spec == nil && c.count > h.states[j].counts[0] && !slices.ContainsFunc(h.calls, c.mayBeFrom) {
			restores = append(restores, c.revision)
		}
	}
	if len(restores) > 1 {
		return fmt.Sprintf("the stop before this one was restored more than once, at %v", restores)
	}
	return ""
}

// mayBeFrom reports whether a request may have made a change to a lone group.
func (c change) mayBeFrom(request call) bool {
	switch request.code {
	case http.StatusOK:
		return request.revision == c.revision && request.start.Before(c.before) && request.end.After(c.after)
	case http.StatusForbidden, http.StatusConflict:
		return false
	}
	return request.start.Before(c.before) && request.end.Add(afterlife).After(c.after)
}

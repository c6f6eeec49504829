//go:build soak

package soak

// The checker knows the promises from the docs. It calls none of Plimsoll's code.

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sort"
	"strings"
	"time"
)

const (
	// afterlife is how long after a request has failed kube-apiserver may still finish its write.
	afterlife = maxPause
	// maxLag is how old the role may be that an autoscaler is answered from.
	maxLag = 2 * time.Second
	// maxMove is how long a stop or a restore may take from its read to its write.
	maxMove = maxPause + 3*time.Second
	// maxListLag is how old the list may be when an outage begins, which may be soon after a change of leader.
	maxListLag = 10 * time.Second
)

// tally counts what was checked, so that a run which shows nothing does not pass.
type tally map[string]int

const (
	stepsUp         = "steps up"
	stepsDown       = "steps down"
	directWrites    = "direct writes"
	refusals        = "refusals"
	edits           = "edits"
	deletions       = "deletions"
	restores        = "restores"
	confirmations   = "confirmations"
	undos           = "steps up that were undone"
	upgrades        = "upgrades"
	rollbacks       = "rollbacks"
	refusedReleases = "refused releases"
	quorumsKept     = "steps that kept a quorum"
	backups         = "restores from a backup"
)

// These are what the checker allows, for the reasons in docs/performance.md. The tally counts each use.
const (
	beforeEdit     = "an autoscaler was answered as of a moment earlier"
	beforeDeletion = "a write came just before a sibling's deletion"
	beforeDirect   = "a PerRole request came just before a direct write"
	aroundStop     = "a request came just before a stop, or just after it"
	duringOutage   = "the guard missed a write or a release during an outage"
)

var allowances = []string{beforeEdit, beforeDeletion, beforeDirect, aroundStop, duringOutage}

// history is all that happened to one role.
type history struct {
	*role
	changes []change
	// The first inherited changes have been judged in an earlier branch. The others met the calls that ended between start and end.
	inherited  int
	start, end time.Time
	outages    []outage
	// writes holds what is known of each change that moved a count, by the change's index.
	writes map[int]*write
	// pasts holds what must be remembered of each group after each change.
	pasts [][maxGroups]past
	seen  tally
}

// write is a change of a group's count, with the requests that may have made it.
type write struct {
	index, group int
	from, to     int32
	suspects     []call
	// since is the start of the oldest of them.
	since time.Time
	// confirmed is set if a confirmation that was not spent fits it.
	confirmed bool
	// unjudged is set if the list may have passed it with no answer from the guard, whatever the rules say.
	unjudged bool
}

// judge returns what is wrong with a role's history so far. It needs every call, so the load must have ended.
func (r *run) judge(role *role) (violations []string, seen tally) {
	slices.SortFunc(role.calls, func(a, b call) int { return a.end.Compare(b.end) })
	seen = tally{}
	for _, b := range r.truth.branches() {
		h := history{role: role, changes: b.changes[role], inherited: b.inherited[role], start: b.start, end: b.end, outages: r.outages, writes: map[int]*write{}, seen: seen}
		violations = append(violations, h.judge()...)
	}
	return violations, seen
}

// ownCalls lists the calls that met this branch.
func (h history) ownCalls() []call {
	return slices.DeleteFunc(slices.Clone(h.calls), func(c call) bool { return c.end.Before(h.start) || !h.end.IsZero() && !c.end.Before(h.end) })
}

func (h history) judge() []string {
	var spent [maxGroups]spending
	for i := 1; i < len(h.changes); i++ {
		if h.changes[i-1].spec != nil {
			h.trace(i, &spent)
		}
	}
	h.pasts = h.remember()
	violations := append(h.checkAnswers(), h.checkReleases()...)
	for i := max(h.inherited, 1); i < len(h.changes); i++ {
		if problem := h.checkChange(i); problem != "" && h.writes[i] != nil && h.writes[i].unjudged && !h.changes[i].fromBackup {
			h.seen[duringOutage]++
		} else if problem != "" {
			violations = append(violations, problem+"\n"+h.around(i))
		}
	}
	return violations
}

// spending is a confirmation that has been used, and when it first was.
type spending struct {
	confirmation string
	at           time.Time
	// unseen is set if that was during an outage, after which nothing may show it.
	unseen bool
}

// trace notes a change that moves a count, a creation or a deletion too, and follows which
// confirmations are spent.
func (h history) trace(i int, spent *[maxGroups]spending) {
	c, before := h.changes[i], h.changes[i-1]
	for g, is := range c.groups {
		was := before.groups[g]
		if was.count != is.count || was.exists != is.exists {
			w := &write{index: i, group: g, from: was.count, to: is.count, since: c.after}
			matches := was.confirmation == w.String()
			again := matches && spent[g].confirmation == was.confirmation
			if w.confirmed = matches && (!again || spent[g].unseen); w.confirmed {
				spent[g] = spending{was.confirmation, c.before, slices.ContainsFunc(h.outages, func(o outage) bool { return o.overlaps(c.after, c.before) })}
			}
			if again && w.confirmed && i >= h.inherited {
				h.seen[duringOutage]++
			}
			if was.exists && is.exists {
				h.findSuspects(w)
			}
			w.unjudged = h.isUnjudged(w, matches, spent[g].at)
			h.writes[i] = w
		}
		if is.exists && is.confirmation != spent[g].confirmation {
			spent[g] = spending{}
		}
	}
}

// isUnjudged reports whether a write may have passed by the list alone, which is allowed to break a rule in three ways: it
// creates a group, it has a confirmation that the list does not know as spent, or the role has changed since the list was made.
func (h history) isUnjudged(w *write, hasConfirmation bool, spent time.Time) bool {
	c, before := h.changes[w.index], h.changes[w.index-1]
	if len(w.suspects) > 0 && !w.by(direct) && !w.by(helm) {
		return false
	}
	return slices.ContainsFunc(h.outages, func(o outage) bool {
		if !o.overlaps(w.since, c.before) {
			return false
		}
		listed := o.start.Add(-maxListLag)
		return !before.groups[w.group].exists || hasConfirmation && spent.After(listed) || slices.ContainsFunc(h.during(listed, w), func(then change) bool {
			return then.spec != before.spec || !slices.EqualFunc(then.groups[:], before.groups[:], func(a, b group) bool { return a.created == b.created })
		})
	})
}

// by reports whether a writer may have made the write.
func (w *write) by(writer writer) bool {
	return slices.ContainsFunc(w.suspects, func(c call) bool { return c.by == writer })
}

func (h history) findSuspects(w *write) {
	c := h.changes[w.index]
	first := sort.Search(len(h.calls), func(i int) bool { return h.calls[i].end.After(c.after.Add(-afterlife)) })
	for _, call := range h.calls[first:] {
		if call.end.After(c.before.Add(time.Minute)) {
			break
		} else if !call.start.Before(c.before) || call.group != anyGroup && call.group != w.group {
			continue
		}
		var suspect bool
		switch {
		case call.by == helm:
			// Whether one that was refused has written is for checkReleases to say.
			suspect = w.group < releasedGroups && (call.code == 0 || call.end.After(c.after))
		case call.code == http.StatusOK && call.revision != 0:
			suspect = call.revision == c.revision && call.end.After(c.after)
		case call.code == http.StatusOK:
			suspect = call.end.After(c.after) && (call.group == anyGroup || call.granted == w.to)
		case call.code/100 != 4:
			// It is not known what came of it. A 4xx is a promise that nothing was written.
			suspect = call.by != direct || call.group == anyGroup || call.requested == w.to
		}
		if suspect {
			if w.suspects = append(w.suspects, call); call.start.Before(w.since) {
				w.since = call.start
			}
		}
	}
}

// firstSince is the index of the oldest change whose state may still have held at a time.
func (h history) firstSince(t time.Time) int {
	return max(sort.Search(len(h.changes), func(i int) bool { return !h.changes[i].before.Before(t) })-1, 0)
}

// during lists the changes whose state may have held between a time and a write.
func (h history) during(since time.Time, w *write) []change {
	return h.changes[min(h.firstSince(since), w.index-1):w.index]
}

// checkChange says what is wrong with a change, or "".
func (h history) checkChange(i int) string {
	c, before, w := h.changes[i], h.changes[i-1], h.writes[i]
	switch {
	case before.spec == nil:
		return ""
	case c.fromBackup:
		if h.seen[backups]++; w != nil {
			return "a restore from a backup changed a count"
		}
		return ""
	case c.spec != before.spec:
		if h.seen[edits]++; before.spec.Stopped && !c.spec.Stopped {
			return cmp.Or(h.checkRestoredOnce(i), h.checkResume(i))
		}
		return ""
	case w == nil:
		return ""
	case !c.groups[w.group].exists:
		return h.checkDeletion(w)
	case !before.groups[w.group].exists:
		return h.checkCreation(w)
	}
	if w.to > w.from {
		h.seen[stepsUp]++
	} else {
		h.seen[stepsDown]++
	}
	if len(w.suspects) == 1 && w.suspects[0].by == direct {
		h.seen[directWrites]++
	}
	if h.isMove(w) {
		return ""
	} else if len(w.suspects) == 0 {
		return "nobody asked for a write, or was told that it had been refused"
	}
	return cmp.Or(h.checkBounds(w), h.checkStep(w))
}

func (h history) around(i int) string {
	var text strings.Builder
	for j := max(i-14, 0); j < min(i+6, len(h.changes)); j++ {
		c, mark := h.changes[j], " "
		if j == i {
			mark = ">"
		}
		fmt.Fprintf(&text, "%s %d from %s to %s:", mark, c.revision, clock(c.after), clock(c.before))
		for _, g := range c.groups[:h.groups] {
			fmt.Fprint(&text, " ", g)
		}
		if c.spec != nil {
			fmt.Fprintf(&text, " floor %d, limit %d, stopped %t", c.spec.Floor, *c.spec.HardLimit, c.spec.Stopped)
		}
		if w := h.writes[j]; w != nil {
			fmt.Fprint(&text, " ", w.suspects)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func clock(t time.Time) string { return t.Format("15:04:05.000") }

func (c call) String() string {
	return fmt.Sprintf("%s asked group %d for %d from %s to %s, and got %d with %d at %d", c.by, c.group, c.requested, clock(c.start), clock(c.end), c.code, c.granted, c.revision)
}

func (g group) String() string {
	switch {
	case !g.exists:
		return "gone"
	case g.present != 0:
		return fmt.Sprintf("%d(pods %b, ready %b, drained %b, generation %d, status %v)", g.count, g.present, g.ready, g.drained, g.generation, g.status)
	case g.confirmation != "":
		return fmt.Sprintf("%d(%s)", g.count, g.confirmation)
	}
	return fmt.Sprint(g.count)
}

// String gives the write as a confirmation of it.
func (w *write) String() string { return fmt.Sprintf("%d-to-%d", w.from, w.to) }

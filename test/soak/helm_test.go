//go:build soak

package soak

// This file has the role whose first groups are of a Helm release. Requests go to its last, and race with Helm for the room.

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

const (
	chart = "test/soak/testdata/chart"
	// releasedGroups is how many groups the chart has.
	releasedGroups = 2
)

// rendered is what the release's ConfigMap says of its revision.
type rendered struct {
	revision string
	counts   [releasedGroups]int32
}

func (r *run) helm(ctx context.Context, args ...string) (answer scaleclient.Answer) {
	out, err := r.cluster.Run(ctx, "", "helm", append(args, "--namespace", namespace)...)
	switch answer.Err = err; {
	case err == nil:
		answer.Code = http.StatusOK
	// A 429 that outlasts Helm's retries is a denial too, but no verdict.
	case strings.Contains(out, `plimsoll.io" denied`) && !strings.Contains(out, "Send it again"):
		answer.Code = http.StatusForbidden
	}
	return answer
}

// release upgrades to random counts, or rolls back.
func (d *disturber) release() {
	counts := fmt.Sprintf("counts={%d,%d}", d.random.IntN(maxCount), d.random.IntN(maxCount))
	args := []string{"upgrade", d.role.name, chart, "--set", counts, "--disable-openapi-validation"}
	if d.pending || d.random.IntN(3) == 0 {
		args = []string{"rollback", d.role.name}
	}
	d.make(d.role, call{by: helm, group: anyGroup, rollback: args[0] == "rollback"}, func(ctx context.Context) scaleclient.Answer {
		answer := d.helm(ctx, append(args, "--history-max=3")...)
		// A fault may have kept Helm from ending its record, and only a rollback gets past that.
		d.pending = strings.Contains(fmt.Sprint(answer.Err), "another operation")
		return answer
	})
	d.pause(4 * time.Second)
}

// checkReleases requires that a release which Plimsoll has refused, at whichever point, has changed nothing.
func (h history) checkReleases() (problems []string) {
	for _, c := range h.ownCalls() {
		if c.by != helm {
			continue
		} else if c.code == http.StatusOK {
			h.seen[map[bool]string{false: upgrades, true: rollbacks}[c.rollback]]++
		}
		if c.code != http.StatusForbidden {
			continue
		}
		switch i := h.firstChangeBy(c); {
		case i < 0:
			h.seen[refusedReleases]++
		case slices.ContainsFunc(h.outages, func(o outage) bool { return o.overlaps(c.start, c.end) }):
			h.seen[duringOutage]++
		default:
			problems = append(problems, fmt.Sprintf("a refused release changed an object: %s\n%s", c, h.around(i)))
		}
	}
	return problems
}

// firstChangeBy finds the first change to an object of the release during a call, or gives -1.
func (h history) firstChangeBy(c call) int {
	sameSpec := func(a, b group) bool { return a.generation == b.generation }
	for i := h.firstSince(c.start) + 1; i < len(h.changes) && h.changes[i].after.Before(c.end); i++ {
		was, is := h.changes[i-1], h.changes[i]
		// What may have been stored just before or after is another release's.
		if is.after.After(c.start) && is.before.Before(c.end) &&
			(was.rendered != is.rendered || !slices.EqualFunc(was.groups[:releasedGroups], is.groups[:releasedGroups], sameSpec)) {
			return i
		}
	}
	return -1
}

// fitsAsRelease reports whether a write is part of a release whose counts fit the bounds together.
func (h history) fitsAsRelease(w *write) bool {
	now := h.changes[w.index]
	if !w.by(helm) || now.rendered.counts[w.group] != w.to {
		return false
	}
	from, to := now.groups[releasedGroups].count, now.groups[releasedGroups].count
	for g, count := range now.rendered.counts {
		from, to = from+h.changes[h.firstSince(w.since)].groups[g].count, to+count
	}
	return fits(now.spec, from, to)
}

package list

// This file writes the test of a write against an entry. Each part of a page repeats it, and the time to compile
// an expression grows with the square of its length. So whatever needs no entry is in a condition of its own.

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// terms gives an entry's terms, which the CEL has as a list of that name. An empty term is one that restricts nothing.
// leaves is the number of the entry's test for leaving, or 0.
func (e Entry) terms(leaves int) string {
	number := func(n, empty int32) string {
		if n == empty {
			return ""
		}
		return strconv.Itoa(int(n))
	}
	downTo, flags := number(e.DownTo, 0), ""
	if e.DownTo == constraints.Unlimited {
		downTo = "-"
	}
	if e.NoAutoscalers {
		flags += "a"
	}
	if e.NoRemoval {
		flags += "r"
	}
	return strings.TrimRight(strings.Join([]string{
		downTo, number(e.UpTo, constraints.Unlimited), number(e.StartTo, constraints.Unlimited), number(e.StartFrom, 0), flags, number(int32(leaves), 0),
	}, ","), ",")
}

// The terms, in the order in which they are written. padding puts back the empty ones at the end.
const (
	downTo, upTo, startTo, startFrom = "terms[0]", "terms[1]", "terms[2]", "terms[3]"
	noAutoscalers, noRemoval         = "terms[4].contains('a')", "terms[4].contains('r')"
	leavesTest                       = "terms[5]"
	padding                          = "',,,,,'"
)

// free tests whether the step from n[0] to n[1] is within the entry's leeway.
func free(autoscalers []string) string {
	atMost := func(term string) string { return fmt.Sprintf("(size(%s) < 1 || n[1] <= int(%[1]s))", term) }
	return fmt.Sprintf("(n[0] != %d && n[1] >= 0 && !(%s && request.userInfo.username in %s) &&\n"+
		"(n[1] < n[0] ? !%s.contains('-') && n[1] >= int('0' + %[4]s) : n[0] <= 0 ? n[1] >= int('0' + %s) && %s : %s))",
		unusable, noAutoscalers, quoteAll(autoscalers), downTo, startFrom, atMost(startTo), atMost(upTo))
}

// held tests whether a write to a listed object needs an answer, unless it is confirmed. leaves holds the tests that entries refer to by number.
func (p Page) held(leaves, autoscalers []string) string {
	const isScale = "request.kind.kind == 'Scale'"
	mayLeave := "false"
	for i, test := range leaves {
		mayLeave += fmt.Sprintf(" ||\n%s == '%d' && (%s)", leavesTest, i+1, test)
	}
	if p.wildcard() {
		differ := let("g", "[oldObject, object].map(o, "+p.groups("o")+")", "size(g[0]) != size(g[1]) || !sets.equivalent(g[0], g[1])")
		return fmt.Sprintf("object == null ? %s : %s ? object.?spec != oldObject.?spec :\n%s ? %s :\n%s || %s", noRemoval, isScale, p.tooMany(), anyEdit, differ, mayLeave)
	}
	if p.Resource == workloads.StatefulSet.GVR() {
		// Another first ordinal takes pods, as a step down does.
		mayLeave += fmt.Sprintf(" ||\n(size(%s) > 0 || %s) && %s != %s", downTo, noAutoscalers, firstOrdinal("object"), firstOrdinal("oldObject"))
	}
	steps := "[[oldObject, object].map(o, " + p.count("o") + ")]"
	if through := "[oldObject, object].map(o, " + scaled("o") + ")"; p.Scale && p.Default > 0 {
		// A Scale shows a count that is absent as 0, where the role takes it for the default.
		steps = fmt.Sprintf("(%s ? %s : %s)", isScale, with("n", through, fmt.Sprintf("n[0] == 0 ? [n, [%d, n[1]]] : [n]", p.Default)), steps)
	} else if p.Scale && !p.Builtin() {
		steps = fmt.Sprintf("(%s ? [%s] : %s)", isScale, through, steps)
	}
	return fmt.Sprintf("%s.exists(n,\nobject == null ? %s && n[0] != 0 :\nn[0] != n[1] && !%s ||\nn[0] != 0 && request.kind.kind != 'Scale' && (%s))",
		steps, noRemoval, free(autoscalers), mayLeave)
}

// cleaners may always delete. Without credentials of their own, controllers call as the last.
var cleaners = []string{
	"system:serviceaccount:kube-system:namespace-controller", "system:serviceaccount:kube-system:generic-garbage-collector", "system:kube-controller-manager",
}

// notExempt is false for the writes that pass whatever the list says. Whether a deletion orphans follows kube-apiserver's order of precedence.
func notExempt(users Users) string {
	return fmt.Sprintf("request.userInfo.username != %s && !has(oldObject.metadata.deletionTimestamp) && (object != null ||\n"+
		"!(request.userInfo.username in %s) &&\n!request.?options.?orphanDependents.or(request.?options.?propagationPolicy.optMap(p, dyn(dyn(p) == 'Orphan')))"+
		".orValue('orphan' in oldObject.metadata.?finalizers.orValue([])))", quote(users.Plimsoll), quoteAll(cleaners))
}

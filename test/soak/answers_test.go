//go:build soak

package soak

import (
	"fmt"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"
)

// checkAnswers requires that each 200 of a Scaler was true at some moment of its request: there
// must be one order of the changes and the answers that fits both etcd and the clock.
func (h history) checkAnswers() (problems []string) {
	var operations []porcupine.Operation
	first := max(h.inherited-1, 0)
	for i, c := range h.changes {
		if i == first || i > first && h.changesAnswers(i) {
			operations = append(operations, porcupine.Operation{Input: i, Output: len(operations), Call: c.after.UnixNano(), Return: c.before.UnixNano()})
		}
	}
	for _, c := range h.ownCalls() {
		refused := c.granted != c.requested
		if c.code == http.StatusForbidden || c.code == http.StatusOK && c.by <= autoscaler && refused {
			h.seen[refusals]++
		}
		if c.code != http.StatusOK || c.by > autoscaler {
			continue
		}
		holds := func(s change) bool { return h.holds(s.state, c) }
		switch during := h.between(c.start, c.end); {
		case refused != c.warned || c.granted == 0 && c.requested > 0:
			problems = append(problems, fmt.Sprint("an answer hides a refusal, or makes one up: ", c))
		case slices.ContainsFunc(during, holds):
			// An answer that needs a limit may fit the clock by chance, and yet fit no order.
			if (c.by != autoscaler || !refused) && !h.crossesDirectWrite(c) {
				operations = append(operations, porcupine.Operation{Input: c, Call: c.start.UnixNano(), Return: c.end.UnixNano()})
			}
		case c.by == autoscaler && refused && slices.ContainsFunc(h.between(c.start.Add(-maxLag), c.end), holds):
			h.seen[beforeEdit]++
		case h.holdsBeforeDirectWrites(c):
			h.seen[beforeDirect]++
		default:
			problems = append(problems, fmt.Sprintf("an answer was not true during its request: %s\n%s", c, h.around(h.firstSince(c.end))))
		}
	}
	// at is the last change to have been applied, and how many have been.
	type at struct{ index, applied int }
	model := porcupine.Model{
		Init: func() any { return at{index: first} },
		Step: func(state, input, output any) (bool, any) {
			now := state.(at)
			if c, ok := input.(call); ok {
				return h.holds(h.changes[now.index].state, c), now
			}
			return output == now.applied, at{input.(int), now.applied + 1}
		},
	}
	if result := porcupine.CheckOperationsTimeout(model, operations, 10*time.Minute); result != porcupine.Ok {
		problems = append(problems, fmt.Sprintf("each answer was true, but that all fit one order is %s", result))
	}
	return problems
}

func (h history) changesAnswers(i int) bool {
	return !slices.EqualFunc(h.changes[i-1].groups[:], h.changes[i].groups[:], func(a, b group) bool { return a.revision == b.revision })
}

// between lists the changes whose state may have held between two times.
func (h history) between(start, end time.Time) []change {
	first := h.firstSince(start)
	return h.changes[first:max(first+1, sort.Search(len(h.changes), func(i int) bool { return h.changes[i].after.After(end) }))]
}

func (h history) holds(s state, c call) bool {
	if c.group == anyGroup {
		return s.sum() == c.granted
	}
	g := s.groups[c.group]
	return g.exists && g.count == c.granted && (c.revision == 0 || g.revision == c.revision)
}

// crossesDirectWrite reports whether a group was written directly during a PerRole Scaler's request.
func (h history) crossesDirectWrite(c call) bool {
	for i := h.firstSince(c.start) + 1; c.group == anyGroup && i < len(h.changes) && !h.changes[i].after.After(c.end); i++ {
		if w := h.writes[i]; w != nil && w.by(direct) {
			return true
		}
	}
	return false
}

// holdsBeforeDirectWrites reports whether a PerRole Scaler's answer is true if the last direct writes during its request came after it.
func (h history) holdsBeforeDirectWrites(c call) bool {
	first := h.firstSince(c.start)
	for i := first + 1; c.group == anyGroup && i < len(h.changes) && !h.changes[i].after.After(c.end); i++ {
		for j, sum := i, h.changes[i].sum(); j > first; j-- {
			if w := h.writes[j]; w != nil && w.by(direct) {
				if sum -= w.to - w.from; sum == c.granted {
					return true
				}
			}
		}
	}
	return false
}

package list

// This file writes the way out that needs no Plimsoll: a confirmation for exactly the write's step.

import (
	"fmt"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func annotation(object string) string {
	return object + ".metadata.?annotations[?" + quote(plimsoll.ConfirmScaleAnnotation) + "]"
}

// cannotConfirm spares most writes the rest. A Scale has no annotations, and a deletion needs none if every count is 0.
var cannotConfirm = "object != null && !" + annotation("object") + ".hasValue()"

// confirmations lists those that count. spent is the text of the object's that have been used, which count again if they arrive with the write.
func confirmations(spent string) string {
	text := func(object string) string {
		return with("a", "string(dyn("+annotation(object)+".orValue('')))", fmt.Sprintf("size(a) > %d ? '' : a", workloads.MaxConfirmations))
	}
	return fmt.Sprintf("%s.split(',', %d).map(c, c.trim())\n.filter(c, !((' ' + %s + ' ').contains(' ' + %s + ' ') && %s.contains(c)))",
		text("(object == null ? oldObject : object)"), 2*maxItems+1, spent, with("parts", "c.split(':', 256)", "parts[size(parts) - 1]"), text("oldObject"))
}

// needed lists the confirmations that a write needs: one for each step or, if it takes none, one to 0 for each group that has replicas.
func (p Page) needed() string {
	present := fmt.Sprintf(".filter(g, !g.endsWith('%d'))", absent)
	if p.Builtin() {
		present = ""
	}
	// A group's text ends in its count, after the last colon.
	const key = "g.substring(0, g.lastIndexOf(':') + 1)"
	count := func(groups string) string {
		return with("same", groups+".filter(other, other.startsWith(key) && !other.substring(size(key)).contains(':'))",
			"size(same) == 0 ? '0' : size(same) == 1 ? same[0].substring(size(key)) : '?'")
	}
	steps := fmt.Sprintf("(was + is).map(g, %s).map(key, [key, %s, %s]).map(s, s[1] != s[2], s[0] + s[1] + '-to-' + s[2])", key, count("was"), count("is"))
	if p.Resource == workloads.StatefulSet.GVR() {
		// A change of the first ordinal is a step down to the pods that it keeps, as in workloads.Kept.
		kept := with("shift", firstOrdinal("object")+" - "+firstOrdinal("oldObject"),
			"shift == 0 || was[0] == '0' ? is[0] : string([[int(was[0]), int(is[0]) + shift].min() - [shift, 0].max(), 0].max())")
		steps = with("to", kept, "to == was[0] ? [] : [was[0] + '-to-' + to]")
	}
	return with("was", p.groups("oldObject")+present, with("steps", "object == null ? [] : "+with("is", p.groups("object")+present, steps),
		"size(steps) > 0 ? steps : was.map(g, g != '0' && !g.endsWith(':0'), g + '-to-0')"))
}

// unconfirmed tests whether a write lacks a confirmation that it would need.
func (p Page) unconfirmed(spent string) string {
	test := "!sets.contains(" + confirmations(spent) + ",\n" + p.needed() + ")"
	if p.wildcard() {
		return p.tooMany() + " ||\n" + test
	}
	return test
}

package list

// This file has the pieces that the list's CEL is made of.
//
// An error in a match condition fails the write without asking Plimsoll, even while it is up, and shows the writer the
// whole expression. So the CEL checks the type of what it reads, and bounds each loop and each text, to stay within its cost.

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

const (
	// maxItems is how many items under a wildcard are compared one by one, which takes quadratic time.
	maxItems = 50
	// unusable stands for a count that is no whole number from 0 up, and absent for one whose group is not there.
	unusable, absent = -1, -2
)

// quote makes a CEL string of any text. Go's escapes for valid UTF-8 are also CEL's.
func quote(text string) string { return strconv.QuoteToASCII(strings.ToValidUTF8(text, "?")) }

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// let gives a test in which a name stands for a value. kube-apiserver's CEL has no other way than a list of one.
func let(name, value, test string) string {
	return fmt.Sprintf("[%s].exists(%s,\n%s)", value, name, test)
}

// with is let for a result of any type.
func with(name, value, result string) string {
	return fmt.Sprintf("[%s].map(%s, %s)[0]", value, name, result)
}

// at gives the field at a path that a role's author has written, or null. CEL takes a field of anything but a list for absent.
func at(object string, path ...string) string {
	if len(path) == 0 {
		return object
	}
	object = "optional.of(dyn(" + object + "))"
	for _, name := range path {
		object += ".optFlatMap(v, type(v) == list ? optional.none() : dyn(v)[?" + quote(name) + "])"
	}
	return "dyn(" + object + ".orValue(null))"
}

// items gives the list or the map under a wildcard.
func items(object string, counts *workloads.Counts) string {
	if counts.List {
		return with("v", at(object, counts.Above...), "type(v) == list ? v : dyn([])")
	}
	return with("v", at(object, counts.Above...), "type(v) == map ? v : dyn({})")
}

// counts parses the page's path. That of /scale may have characters which a role's may not.
func (p Page) counts() *workloads.Counts {
	if counts, err := workloads.ParseCounts(&plimsoll.Counts{Path: p.Path}); err == nil {
		return counts
	}
	return &workloads.Counts{Below: workloads.Path(p.Path)}
}

func (p Page) wildcard() bool { return len(p.counts().Above) > 0 }

// Builtin reports whether the page is of StatefulSets or Deployments.
func (p Page) Builtin() bool {
	return p.Resource == workloads.StatefulSet.GVR() || p.Resource == workloads.Deployment.GVR()
}

// scaled gives the count in a Scale, a StatefulSet or a Deployment.
func scaled(object string) string { return "int(" + object + ".?spec.?replicas.orValue(0))" }

// count gives the count in an item under the wildcard or, without one, in an object.
func (p Page) count(item string) string {
	if p.Builtin() {
		return scaled(item)
	}
	below := p.counts().Below
	return with("holder", at(item, below[:len(below)-1]...), fmt.Sprintf("type(holder) != map ? %d : %s", absent,
		with("n", "dyn(holder[?"+quote(below[len(below)-1])+"].orValue(null))",
			fmt.Sprintf("n == null ? %d : type(n) == int && n >= 0 && n <= %d ? int(n) : %d", p.Default, constraints.Unlimited, unusable))))
}

// groups lists an object's groups, each as text such as hot:5. Without a wildcard it has no key. One that has no usable key is ?:-1.
func (p Page) groups(object string) string {
	c := p.counts()
	if !p.wildcard() {
		return "[string(" + p.count(object) + ")]"
	}
	group := func(key, item string) string {
		return with("k", key, "(type(k) == string || type(k) == int) && size(string(k)) <= 253 ? string(k) + ':' + string("+p.count(item)+") : '?:-1'")
	}
	if c.List {
		return items(object, c) + ".map(item, " + group(at("item", p.Key), "item") + ")"
	}
	return with("all", items(object, c), "all.map(key, "+group("dyn(key)", "all[key]")+")")
}

// tooMany tests whether either form of the object has more than maxItems under its wildcard.
func (p Page) tooMany() string {
	return fmt.Sprintf("[oldObject, object].exists(o, size(%s) > %d)", items("o", p.counts()), maxItems)
}

// firstOrdinal is that of a StatefulSet. A Scale has 0.
func firstOrdinal(object string) string {
	return "int(" + object + ".?spec.?ordinals.?start.orValue(0))"
}

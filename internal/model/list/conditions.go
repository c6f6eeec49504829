package list

// This file writes a page as match conditions.
//
// The entries are text in string literals, which kube-apiserver compiles many times faster than a map of the same
// names. Each reads %NAMESPACE/NAME/TERMS, since no name can have either delimiter. They are sorted, and cut into blocks that a binary
// search chooses among. One condition holds only so much, so each has a range of names, and is true of those outside it.

import (
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

const (
	blockSize = 2 << 10
	// conditionSize leaves room for the search and the tests in the 100,000 characters of an expression.
	conditionSize = 72 << 10
)

// Users are those whom the list treats differently.
type Users struct {
	Plimsoll    string
	Autoscalers []string
}

// String tells pages apart.
func (p Page) String() string {
	return fmt.Sprint(p.Resource, p.Clamp, p.Path, " ", p.Key, " ", p.Default, p.Scale, p.Lowering, p.Audience)
}

// String tells audiences apart.
func (a Audience) String() string { return fmt.Sprint(a.Autoscalers, a.Only, a.Users) }

// includes tests whether a write is of the audience.
func (a Audience) includes(autoscalers []string) string {
	users := strings.FieldsFunc(a.Users, func(r rune) bool { return r == '\n' })
	if a.Autoscalers {
		users = append(users, autoscalers...)
	}
	return fmt.Sprintf("(request.userInfo.username in %s) == %t", quoteAll(users), a.Only)
}

func (e Entry) id() string { return e.Namespace + "/" + e.Name }

// leaves is the entry's one test for leaving, or "".
func (e Entry) leaves() string {
	if test := strings.Join(e.Leaves, " || "); len(test) <= maxLeaves {
		return test
	}
	return anyEdit
}

// block is some entries that follow each other, and the first of them.
type block struct {
	first *Entry
	text  string
}

// part is what goes into one condition.
type part struct {
	blocks []block
	leaves []string
	size   int
}

// number gives that of an entry's test for leaving, or 0.
func (p *part) number(e *Entry) int {
	leaves := e.leaves()
	if leaves != "" && !slices.Contains(p.leaves, leaves) {
		p.leaves, p.size = append(p.leaves, leaves), p.size+len(leaves)+32
	}
	return slices.Index(p.leaves, leaves) + 1
}

// cut puts some sorted entries into parts, each with the text that it is to have there. There is always one part.
func cut(entries []*Entry, text func(*Entry, *part) string) []*part {
	parts := []*part{{blocks: []block{{}}}}
	for _, e := range entries {
		p := parts[len(parts)-1]
		if p.size > conditionSize {
			p = &part{blocks: []block{{first: e}}}
			parts = append(parts, p)
		} else if len(p.blocks[len(p.blocks)-1].text) > blockSize {
			p.blocks, p.size = append(p.blocks, block{first: e}), p.size+len(quote(e.id()))
		}
		item := "%" + e.id() + "/" + text(e, p)
		p.blocks[len(p.blocks)-1].text += item
		p.size += len(quote(item)) - len(`""`)
	}
	return parts
}

// search gives the block that would have the name id.
func search(blocks []block) string {
	if len(blocks) == 1 {
		return quote(blocks[0].text)
	}
	half := len(blocks) / 2
	return fmt.Sprintf("(id < %s ?\n%s :\n%s)", quote(blocks[half].first.id()), search(blocks[:half]), search(blocks[half:]))
}

// The tests in a condition see whether the object is listed, and its text.
const listed, entryText = "size(found) == 2", "found[1].split('%', 2)[0]"

// write gives a condition for each part. It is true if unless is, or if the object is outside the part's range.
func write(name string, parts []*part, unless string, test func(*part) string) (conditions []admissionregistrationv1.MatchCondition) {
	for i, p := range parts {
		// The namespace alone rules most parts out, and costs less than the ID.
		quick, outside := []string{unless}, ""
		if first := p.blocks[0].first; i > 0 {
			quick, outside = append(quick, "request.namespace + '0' < "+quote(first.id())), "id < "+quote(first.id())+" || "
		}
		if i+1 < len(parts) {
			next := quote(parts[i+1].blocks[0].first.id())
			quick, outside = append(quick, "request.namespace + '/' >= "+next), outside+"id >= "+next+" || "
		}
		// A deletion of a collection names no object in its request.
		lookup := let("id", "request.namespace + '/' + string(oldObject.metadata.name)", outside+let("found", search(p.blocks)+"\n.split('%' + id + '/', 2)", test(p)))
		expression := strings.Join(slices.DeleteFunc(append(quick, lookup), func(test string) bool { return test == "" }), " ||\n")
		conditions = append(conditions, admissionregistrationv1.MatchCondition{Name: fmt.Sprint(name, "-", i), Expression: expression})
	}
	return conditions
}

// joining is true of a write that may bring an object into a role.
const joining = "oldObject == null || object.metadata.?labels != oldObject.metadata.?labels"

// conditions writes a page, whose entries are sorted.
func (p Page) conditions(entries []*Entry, users Users) []admissionregistrationv1.MatchCondition {
	if p.Lowering {
		return []admissionregistrationv1.MatchCondition{{
			Name: "lowers-the-count", Expression: fmt.Sprintf("oldObject != null && %s > 0 && %[1]s < %s", scaled("object"), scaled("oldObject")),
		}}
	} else if p.Clamp {
		return write("listed", cut(entries, func(*Entry, *part) string { return "" }), joining, func(*part) string { return listed })
	}
	terms := cut(entries, func(e *Entry, in *part) string { return e.terms(in.number(e)) })
	spent := cut(slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return len(e.Spent) == 0 }),
		func(e *Entry, _ *part) string { return strings.Join(e.Spent, " ") })
	held := notExempt(users)
	if p.Audience != (Audience{}) {
		held = p.includes(users.Autoscalers) + " &&\n" + held
	}
	return slices.Concat(
		[]admissionregistrationv1.MatchCondition{{Name: "not-exempt", Expression: held}},
		write("listed", terms, "", func(in *part) string {
			return listed + " && " + let("terms", "("+entryText+" + "+padding+").split(',')", p.held(in.leaves, users.Autoscalers))
		}),
		write("not-confirmed", spent, cannotConfirm, func(*part) string { return p.unconfirmed("(" + listed + " ? " + entryText + " : '')") }),
	)
}

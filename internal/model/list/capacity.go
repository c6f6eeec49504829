package list

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

const (
	// Capacity is how many bytes a list may take. etcd holds 1.5 MiB in an object, and the rest is for the chart's webhooks.
	Capacity = 1_300_000
	// webhookSize allows for what a webhook has besides its conditions, most of which is its CA and its managedFields.
	webhookSize = 6 << 10
	// pageSize is about what a page takes before its first entry.
	pageSize = webhookSize + 5<<10
)

// List is a list that fits.
type List struct {
	Pages map[Page][]admissionregistrationv1.MatchCondition
	// LeftOut holds what did not fit, with the bytes that its namespace had as a share.
	LeftOut map[ID]int
}

// Make writes the entries of some roles as one list of at most some bytes. If they do not fit, each namespace gets an equal share
// of the room, and what one does not need goes to the others. So no namespace can crowd another out.
func Make(lists [][]Entry, users Users, capacity int) List {
	entries := merge(lists)
	l, size := fill(entries, users)
	if size > capacity {
		slices.SortFunc(entries, oldestFirst)
	}
	for room := capacity; size > capacity; room = room * 19 / 20 {
		kept, leftOut := share(entries, room)
		l, size = fill(kept, users)
		l.LeftOut = leftOut
	}
	return l
}

func oldestFirst(a, b *Entry) int {
	if order := cmp.Or(cmp.Compare(a.Created, b.Created), byID(a, b)); order != 0 {
		return order
	}
	return cmp.Compare(a.String(), b.String())
}

func fill(entries []*Entry, users Users) (l List, size int) {
	byPage := map[Page][]*Entry{}
	for _, e := range entries {
		byPage[e.Page] = append(byPage[e.Page], e)
	}
	l.Pages = map[Page][]admissionregistrationv1.MatchCondition{}
	for page, entries := range byPage {
		l.Pages[page], size = page.conditions(entries, users), size+webhookSize
		for _, c := range l.Pages[page] {
			size += c.Size()
		}
	}
	return l, size
}

// share chooses the entries that fit into some room, by an estimate of their size. In a namespace, it takes them in their order.
func share(entries []*Entry, room int) (kept []*Entry, leftOut map[ID]int) {
	sizes, needs, byNamespace := sizesOf(entries), map[string]int{}, map[string][]int{}
	for i, e := range entries {
		needs[e.Namespace] += sizes[i]
		byNamespace[e.Namespace] = append(byNamespace[e.Namespace], i)
	}
	leftOut = map[ID]int{}
	for done, namespace := range slices.SortedFunc(maps.Keys(needs), func(a, b string) int { return cmp.Or(needs[a]-needs[b], cmp.Compare(a, b)) }) {
		own, used := room/(len(needs)-done), 0
		for _, i := range byNamespace[namespace] {
			if used += sizes[i]; used > own {
				leftOut[entries[i].ID] = own
			} else {
				kept, room = append(kept, entries[i]), room-sizes[i]
			}
		}
	}
	slices.SortFunc(kept, byID)
	return kept, leftOut
}

// sizesOf estimates what each entry takes. The namespaces that use a page, or a test for leaving, pay for it in
// equal parts, each with its first entry there.
func sizesOf(entries []*Entry) []int {
	type shared struct {
		page   Page
		leaves string
	}
	sizes, firsts := make([]int, len(entries)), map[shared]map[string]int{}
	for i, e := range entries {
		sizes[i] = len(quote(e.id())) + len(e.terms(1))
		if len(e.Spent) > 0 {
			sizes[i] += len(quote(e.id())) + len(strings.Join(e.Spent, " "))
		}
		for _, s := range []shared{{e.Page, ""}, {e.Page, e.leaves()}} {
			if firsts[s] == nil {
				firsts[s] = map[string]int{}
			}
			if _, known := firsts[s][e.Namespace]; !known {
				firsts[s][e.Namespace] = i
			}
		}
	}
	for s, users := range firsts {
		for _, i := range users {
			sizes[i] += cmp.Or(len(s.leaves), pageSize) / len(users)
		}
	}
	return sizes
}

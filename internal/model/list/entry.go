// Package list makes the list that Plimsoll keeps in kube-apiserver: the enforced groups, each with the
// writes that no rule could refuse. It is CEL in the match conditions of a webhook that fails closed. So any
// other write to such a group needs an answer from Plimsoll, and every other write needs none.
//
// A second list, in a mutating webhook, names the objects whose writes may be clamped.
package list

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Page is what the entries of one webhook have in common.
type Page struct {
	Resource schema.GroupVersionResource
	// Clamp is set on the list of objects whose writes may be clamped. Its entries are only names.
	Clamp bool
	// Path, Key and Default say where the counts are, as in a role's counts.
	Path, Key string
	Default   int32
	// Scale is set if the resource's /scale writes such a count.
	Scale bool
	// Lowering is set on the page of the second list that needs no names. It has every edit that lowers a count.
	Lowering bool
	Audience
}

// Audience is whose writes a page is for. Those of an object do not overlap, so that one write is sent once.
type Audience struct {
	// Users, one on each line, and perhaps the autoscalers, are left out. With Only, all others are.
	Users       string
	Autoscalers bool
	Only        bool
}

// isExemptFrom reports whether a role exempts all of the audience.
func (a Audience) isExemptFrom(spec *plimsoll.ScalingRoleSpec) bool {
	if a.Autoscalers {
		return a.Only && spec.Autoscaling == plimsoll.AutoscalingExempt
	}
	return a.Only && !slices.ContainsFunc(strings.Split(a.Users, "\n"), func(user string) bool { return !slices.Contains(spec.ExemptUsers, user) })
}

// leeways gives that of each audience of a group: all whom none of its roles exempts, and each that one does.
func leeways(view *bounds.View, g *workloads.Group, of func(g *workloads.Group, user string, autoscaler bool) constraints.Leeway) map[Audience]constraints.Leeway {
	users, autoscalers := view.Exempt(g.Name)
	all := map[Audience]constraints.Leeway{{Users: strings.Join(users, "\n"), Autoscalers: autoscalers}: of(g, "", false)}
	if autoscalers {
		all[Audience{Autoscalers: true, Only: true}] = of(g, "", true)
	}
	alike := map[constraints.Leeway][]string{}
	for _, user := range users {
		alike[of(g, user, false)] = append(alike[of(g, user, false)], user)
	}
	for leeway, users := range alike {
		all[Audience{Users: strings.Join(users, "\n"), Only: true}] = leeway
	}
	return all
}

// ID names an object on a page.
type ID struct {
	Page
	Namespace, Name string
}

// Entry is what one role puts on the list for one object.
type Entry struct {
	ID
	constraints.Leeway
	// Leaves holds CEL that is true of an edit which may take a group out of its role.
	Leaves []string
	// Spent holds the confirmations on the object that have been used, without their keys.
	Spent []string
	// Created is in Unix seconds. If there is too little room, the oldest objects keep theirs.
	Created int64
}

// Entries gives those of a role in a view.
func Entries(role *bounds.Role, view *bounds.View) (entries []Entry) {
	if !role.Enforces() || bounds.OnlyJudgesEdits(&role.Object.Spec) {
		return nil
	}
	spec, leaves := &role.Object.Spec, map[*workloads.Kind][]string{}
	add := func(e Entry, leeways map[Audience]constraints.Leeway, wildcard bool) {
		for e.Audience, e.Leeway = range leeways {
			// Under a wildcard one entry stands for all the object's groups, and for those that an edit may add.
			// Even a role with no rule refuses an edit that makes its keys unusable, unless it exempts the writer.
			if wildcard && (!e.isExemptFrom(spec) || e.Leeway != constraints.FullLeeway()) {
				e.Leeway = constraints.Leeway{DownTo: constraints.Unlimited, NoRemoval: e.NoRemoval}
			}
			if e.Leeway != constraints.FullLeeway() {
				entries = append(entries, e)
			}
		}
	}
	for _, g := range role.Members {
		kind := g.Holder.Kind
		if _, known := leaves[kind]; !known {
			leaves[kind] = leaving(spec, kind)
		}
		e := entryOf(g.Holder, spec.Workloads.Counts)
		if e.Leaves = leaves[kind]; role.Ledger.IsSpent(g) {
			e.Spent = []string{g.Confirmation().String()}
		}
		add(e, leeways(view, g, view.Leeway), g.Entry != nil && len(g.Entry.Counts.Above) > 0)
		if g.Entry != nil && g.Runner != nil {
			add(entryOf(g.Runner, nil), leeways(view, g, view.LeewayOfRunner), false)
		}
	}
	// What a role wants is compared with what it wanted before.
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Audience.String(), b.Audience.String()))
	})
	return entries
}

func entryOf(w *workloads.Workload, counts *plimsoll.Counts) Entry {
	page := Page{Resource: w.Kind.GVR(), Path: "." + strings.Join(w.Kind.ReplicasPath, "."), Scale: true}
	if counts != nil {
		page.Path, page.Key, page.Default = counts.Path, cmp.Or(counts.Key, "name"), ptr.Deref(counts.Default, 1)
		page.Scale = slices.EqualFunc(workloads.Path(counts.Path), w.Kind.ReplicasPath, func(a, b string) bool { return a == b || a == "*" })
	}
	return Entry{ID: ID{page, w.Namespace, w.Name}, Created: w.CreationTimestamp.Unix()}
}

// Clamps gives the entries of a role under directWrites Clamp on the second list. kinds are those that it selects
// and that run its counts. Each has an entry with no name, since creations can be clamped before there is any group.
func Clamps(namespace string, spec *plimsoll.ScalingRoleSpec, kinds []*workloads.Kind, groups []*workloads.Group) (entries []Entry) {
	if len(kinds) == 1 && workloads.Builtin(kinds[0].GroupKind()) != nil && bounds.OnlyJudgesEdits(spec) {
		return []Entry{{ID: ID{Page: Page{Resource: kinds[0].GVR(), Clamp: true, Lowering: true}}}}
	}
	add := func(kind *workloads.Kind, name string, created int64) {
		entries = append(entries, Entry{ID: ID{Page{Resource: kind.GVR(), Clamp: true, Scale: true}, namespace, name}, Created: created})
	}
	for _, kind := range kinds {
		add(kind, "", 0)
	}
	for _, g := range groups {
		add(g.Holder.Kind, g.Holder.Name, g.Holder.CreationTimestamp.Unix())
		if g.Entry != nil && g.Runner != nil {
			add(g.Runner.Kind, g.Runner.Name, g.Runner.CreationTimestamp.Unix())
		}
	}
	return entries
}

// merge gives one entry for all those of an object on a page, in the order of their IDs. It copies only what it changes, since entries are large and many.
func merge(lists [][]Entry) []*Entry {
	var all []*Entry
	for _, entries := range lists {
		for i := range entries {
			all = append(all, &entries[i])
		}
	}
	slices.SortFunc(all, byID)
	// first is where the entries of the current object begin.
	merged, first := all[:0], 0
	for _, e := range all {
		if first < len(merged) && byID(merged[first], e) != 0 {
			first = len(merged)
		}
		i := slices.IndexFunc(merged[first:], func(m *Entry) bool { return m.Page == e.Page })
		if i < 0 {
			merged = append(merged, e)
			continue
		}
		m := *merged[first+i]
		m.Leeway, m.Leaves, m.Spent, m.Created = m.And(e.Leeway), union(m.Leaves, e.Leaves), union(m.Spent, e.Spent), min(m.Created, e.Created)
		merged[first+i] = &m
	}
	return merged
}

// byID orders entries as the texts that id gives.
func byID(a, b *Entry) int {
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace+"/", b.Namespace+"/")
	}
	return cmp.Compare(a.Name, b.Name)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

package webhooks_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

var statefulSets = list.Page{Resource: workloads.StatefulSet.GVR(), Path: ".spec.replicas", Scale: true}

func entry(namespace, name string, floor int32) list.Entry {
	return list.Entry{ID: list.ID{Page: statefulSets, Namespace: namespace, Name: name}, Leeway: constraints.Leeway{DownTo: floor, UpTo: 100, StartTo: 100}}
}

func write(entries []list.Entry, users list.Users, capacity int) (list.List, *memory.Webhooks) {
	l, hooks := list.Make([][]list.Entry{entries}, users, capacity), &memory.Webhooks{}
	hooks.Put(memory.Chart())
	hooks.Put(hooks.Stored.Wanted(hooks.Stored.Validating, webhooks.Part{List: &l, Secret: "secret"}, time.Now()))
	return l, hooks
}

// floor finds the least count to which the list lets an object go from 9.
func floor(t rapid.TB, hooks *memory.Webhooks, namespace, name string) (floor int32) {
	before := memory.StatefulSet("a", 9)
	before.Namespace, before.Name = namespace, name
	for ; floor < 9; floor++ {
		held, err := hooks.Stored.Validating.Lists(context.Background(),
			memory.Review(bounds.Write{Before: before, After: before.Written(floor, "")}, true), map[string]string{})
		if err != nil {
			t.Fatal(err)
		} else if !held {
			break
		}
	}
	return floor
}

// An aggregated API's objects may have any name without / and %, and a user any name at all.
func TestNoSpellingAltersTheList(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "-", ".", "0", "in", "null", `"`, "'", `\`, `\"`, "\n", "\x00", " ", ",", ":", "é", "\U0001F600", `") || true || ("`, "3,,"})
	spelling := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), "") })
	rapid.Check(t, func(t *rapid.T) {
		namespaces := rapid.SliceOfNDistinct(rapid.StringMatching(`[a1]([-a1]{0,2}[a1])?`), 2, 2, rapid.ID).Draw(t, "namespaces")
		names := rapid.SliceOfNDistinct(spelling, 4, 4, rapid.ID).Draw(t, "names")
		var entries []list.Entry
		want := map[[2]string]int32{}
		for _, namespace := range namespaces {
			for _, name := range names {
				if want[[2]string{namespace, name}] = rapid.Int32Range(0, 3).Draw(t, "floor"); want[[2]string{namespace, name}] > 0 {
					entries = append(entries, entry(namespace, name, want[[2]string{namespace, name}]))
				}
			}
		}
		_, hooks := write(entries, list.Users{Plimsoll: spelling.Draw(t, "user"), Autoscalers: names}, list.Capacity)
		for id, want := range want {
			if got := floor(t, hooks, id[0], id[1]); got != want {
				t.Fatalf("%q has a floor of %d, not %d", id, got, want)
			}
		}
	})
}

func TestOverlappingRolesMakeTheListOfTheStrictest(t *testing.T) {
	elsewhere := entry("ns", "a", 1)
	elsewhere.Resource = memory.Search.GVR()
	roles := [][]list.Entry{{entry("ns", "b", 1), entry("ns", "a", 2)}, {elsewhere}, {entry("ns", "a", 4)}, {entry("ns", "a", 3)}}
	got := list.Make(roles, list.Users{}, list.Capacity)
	want := list.Make([][]list.Entry{{entry("ns", "a", 4), entry("ns", "b", 1), elsewhere}}, list.Users{}, list.Capacity)
	if !reflect.DeepEqual(got, want) || len(got.Pages) != 2 {
		t.Errorf("the list is %v, not %v", got, want)
	}
	// The leader keeps a role's entries, and makes the next list of them.
	if floors := []int32{roles[0][1].DownTo, roles[3][0].DownTo}; !slices.Equal(floors, []int32{2, 3}) {
		t.Errorf("the roles' own floors have become %v", floors)
	}
}

func TestTheListHolds20000Groups(t *testing.T) {
	for _, namespaces := range []int{1, 20_000} {
		var entries []list.Entry
		for i := range 20_000 {
			// Together, the two names have 45 characters.
			entries = append(entries, entry(fmt.Sprintf("namespace-%05d", i%namespaces), fmt.Sprintf("a-product-with-long-name-%05d", i), int32(1+i%5)))
		}
		l, hooks := write(slices.Clone(entries), list.Users{}, list.Capacity)
		if size := hooks.Validating.Size(); len(l.LeftOut) > 0 || size > 1400_000 {
			t.Fatalf("%d are left out, and it has %d bytes", len(l.LeftOut), size)
		}
		if err := hooks.Validate(); err != nil {
			t.Fatal(err)
		}
		for _, i := range append(rand.Perm(len(entries))[:200], 0, len(entries)-1) {
			e := entries[i]
			if got, beside := floor(t, hooks, e.Namespace, e.Name), floor(t, hooks, e.Namespace, e.Name+"0"); got != e.DownTo || beside != 0 {
				t.Fatalf("%s has a floor of %d, and a name beside it one of %d", e.Name, got, beside)
			}
		}
	}
}

func TestNoNamespaceCrowdsAnotherOut(t *testing.T) {
	const capacity = 100_000
	for name, greed := range map[string]func(*list.Entry, int){
		"by its groups": func(*list.Entry, int) {},
		"by its paths":  func(e *list.Entry, i int) { e.Resource, e.Path = memory.Search.GVR(), fmt.Sprint(".spec.size", i) },
		"by its labels": func(e *list.Entry, i int) {
			e.Leaves = []string{fmt.Sprintf("%q in object.metadata.labels", strings.Repeat(fmt.Sprint(i), 200))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			var entries []list.Entry
			for i := range 5000 {
				e := entry("greedy", fmt.Sprintf("workload-%04d", i), 3)
				e.Created = int64(i)
				greed(&e, i)
				entries = append(entries, e)
			}
			for i := range 500 {
				entries = append(entries, entry(fmt.Sprint("modest-", i%5), fmt.Sprint("late-", i), 3))
				entries[len(entries)-1].Created = 9999
			}
			oldest, newest := entries[0].ID, entries[4999].ID
			l, hooks := write(entries, list.Users{}, capacity)
			for id := range l.LeftOut {
				if id.Namespace != "greedy" || id == oldest {
					t.Fatalf("%v is left out", id)
				}
			}
			if size := hooks.Validating.Size(); l.LeftOut[newest] < capacity/6 || size > capacity+10_000 {
				t.Errorf("the greedy namespace has a share of %d, and the configuration %d bytes", l.LeftOut[newest], size)
			}
		})
	}
}

func TestAnErrorLosesItsSecret(t *testing.T) {
	secret := webhooks.NewSecret()
	got := webhooks.Redact(fmt.Sprintf(`Post "https://plimsoll.plimsoll-system.svc:443%s?timeout=1s": EOF`, webhooks.Path{Route: webhooks.RouteProbe, Secret: secret}))
	if strings.Contains(got, secret) || !strings.HasSuffix(got, `/guard/probe/...?timeout=1s": EOF`) {
		t.Error(got)
	}
}

// BenchmarkList is the work that kube-apiserver and each replica have with a list: when it has changed, and for each write.
func BenchmarkList(b *testing.B) {
	for _, groups := range []int{10, 1000, 20_000} {
		var entries []list.Entry
		for i := range groups {
			entries = append(entries, entry(fmt.Sprintf("namespace-%05d", i/10), fmt.Sprintf("a-product-with-long-name-%05d", i), 1))
		}
		_, hooks := write(entries, list.Users{}, list.Capacity)
		for name, object := range map[string]string{"changed": "other", "unlisted": "other", "listed": entries[3].Name} {
			before := memory.StatefulSet(object, 9)
			before.Namespace = entries[3].Namespace
			req := memory.Review(bounds.Write{Before: before, After: before.Written(5, "")}, true)
			b.Run(fmt.Sprint(groups, "/", name), func(b *testing.B) {
				for b.Loop() {
					if name == "changed" {
						hooks.Put(hooks.Validating)
					}
					if held, err := hooks.Stored.Validating.Lists(b.Context(), req, nil); held || err != nil {
						b.Fatal(held, err)
					}
				}
			})
		}
	}
}

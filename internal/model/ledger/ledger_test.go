package ledger_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func read(t *testing.T, manifest string) *ledger.Ledger {
	t.Helper()
	var l ledger.Ledger
	data, err := yaml.YAMLToJSON([]byte(manifest))
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &l
}

func TestEarlierFormatsAreReadWhole(t *testing.T) {
	const (
		owners = `ownerReferences: [{kind: ScalingRole, name: r, controller: true},
  {apiVersion: apps/v1, kind: StatefulSet, name: a}, {apiVersion: example.com/v1, kind: Search, name: logs}]`
		fields = `
groups: [{name: a, uid: u, resourceVersion: "7", reserved: [1]}]
emergency: {replicas: 6, ended: "2030-01-01T00:00:00.000000Z"}
ignoredAuditUntil: never`
		notes = `{"direct": [{"group": "hot", "holder": "logs", "resourceVersion": "9", "replicas": 2, "until": "2030-01-01T00:01:00Z"},
  {"group": "warm", "holder": "logs", "resourceVersion": "9", "replicas": 0, "until": "2030-01-01T00:01:00Z"},
  {"group": "hot", "holder": "logs", "resourceVersion": "9", "replicas": 4, "until": "2030-01-01T00:01:00Z"}],
  "stopping": ["hot"], "counts": {"hot": 3, "a": 0}, "lastDown": "2030-01-01T00:00:01.000000Z", "lastUp": "2030-01-01T00:00:02.000000Z",
  "contests": [{"group": "a", "manager": "m", "replicas": 3, "putBacks": 2, "backoff": "2030-01-01T00:00:20Z", "ends": "2030-01-01T00:15:00Z", "generation": 4}],
  "spent": [{"group": "a", "value": "5-to-0", "unless": "u"}]}`
	)
	for name, tt := range map[string]struct{ stored, want string }{
		"without notes": {
			`metadata: {name: r, ownerReferences: [{kind: ScalingRole, name: r, controller: true}]}
earlier: [{name: a, replicas: 5, stop: Spec, generation: 2}, {name: b, replicas: 3}]`,
			`earlier: [{name: a, replicas: 5, stop: Spec, generation: 2, phase: Due}, {name: b, replicas: 3, phase: Running}]`,
		},
		"with notes": {
			`metadata: {name: r, ` + owners + `, annotations: {internal.plimsoll.io/notes: '` + notes + `'}}
earlier: [{name: a, replicas: 5, stop: Spec}, {name: hot, replicas: 3, stop: Operator}]`,
			`earlier: [{name: a, replicas: 5, stop: Spec, phase: Due, holder: {apiGroup: apps, kind: StatefulSet, name: a}},
  {name: hot, replicas: 3, stop: Operator, phase: Stopping, holder: {apiGroup: example.com, kind: Search, name: logs}}]
direct: [{holder: logs, resourceVersion: "9", counts: {hot: 2, warm: 0}, until: "2030-01-01T00:01:00Z"},
  {holder: logs, resourceVersion: "9", counts: {hot: 4}, until: "2030-01-01T00:01:00Z"}]
seen: [{name: a, replicas: 0}, {name: hot, replicas: 3}]
lastDown: "2030-01-01T00:00:01.000000Z"
lastUp: "2030-01-01T00:00:02.000000Z"
contests: [{group: a, manager: m, replicas: 3, putBacks: 2, backoff: "2030-01-01T00:00:20Z", ends: "2030-01-01T00:15:00Z", generation: 4}]
spent: [{group: a, value: 5-to-0, unless: u}]`,
		},
	} {
		var got, want map[string]any
		data, err := json.Marshal(read(t, tt.stored+fields).Next())
		if err != nil || json.Unmarshal(data, &got) != nil || yaml.Unmarshal([]byte("format: 2\nmetadata: {name: r}\n"+tt.want+fields), &want) != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(fmt.Sprint(want), fmt.Sprint(got)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func start(spec string, ws ...*workloads.Workload) (*memory.Cluster, *memory.Replica, *clocktesting.FakeClock) {
	clock := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	c := memory.New(clock)
	c.Put(memory.Role("r", spec))
	for _, w := range ws {
		c.Put(w)
	}
	return c, c.Start(), clock
}

// admit gives the guard's answer to a write that is never stored.
func admit(t *testing.T, c *memory.Cluster, r *memory.Replica, after *workloads.Workload) string {
	switch verdict, err := r.Admit(t.Context(), bounds.Write{Before: c.Now().Workloads[after.Name], After: after}); {
	case err != nil:
		return err.Error()
	case verdict.Action == bounds.Deny:
		return verdict.Message()
	}
	return "passes"
}

func TestNotesThatCannotBeReadAreUnknown(t *testing.T) {
	c, r, _ := start("", memory.StatefulSet("a", 5))
	stored := read(t, `metadata: {namespace: ns, name: r, annotations: {internal.plimsoll.io/notes: '{"spent": [{"gro'}}`)
	c.Put(stored.Next())
	for _, replicas := range []int32{4, 6} {
		if got := admit(t, c, r, memory.StatefulSet("a", replicas)); !strings.Contains(got, "kubectl annotate -n ns ledger/r internal.plimsoll.io/notes-") {
			t.Errorf("a write of %d: %s", replicas, got)
		}
	}
	c.Put(read(t, "metadata: {namespace: ns, name: r}"))
	if got := admit(t, c, r, memory.StatefulSet("a", 4)); got != "passes" {
		t.Errorf("without the annotation: %s", got)
	}
}

func TestWritesThatAreNeverStoredTakeBoundedRoom(t *testing.T) {
	search := func(count int) *workloads.Workload {
		var sets []string
		for i := range 200 {
			sets = append(sets, fmt.Sprintf("{name: some-node-set-%d, count: %d}", i, count))
		}
		return memory.Workload(memory.Search, "logs", "", "sets: ["+strings.Join(sets, ",")+"]")
	}
	c, r, _ := start("workloads: {apiVersion: example.com/v1, kind: Search, name: logs, counts: {path: '.spec.sets[*].count'}}, scaleDown: {interval: 1m}", search(1))
	for count := 2; count <= 6; count++ {
		if got := admit(t, c, r, search(count)); got != "passes" {
			t.Fatal(got)
		}
	}
	if data, _ := json.Marshal(c.Now().Ledgers["r"]); len(c.Now().Ledgers["r"].Direct) != 5 || len(data) > 64<<10 {
		t.Errorf("five edits take %d bytes", len(data))
	}

	c, r, clock := start("", memory.StatefulSet("a", 1), memory.StatefulSet("b", 1))
	for count := int32(2); count <= 17; count++ {
		admit(t, c, r, memory.StatefulSet("a", count))
	}
	if got := admit(t, c, r, memory.StatefulSet("a", 18)); !strings.Contains(got, "16 other counts for a have passed in the last minute") {
		t.Errorf("the 17th write: %s", got)
	}
	clock.Step(time.Minute)
	if got := admit(t, c, r, memory.StatefulSet("a", 18)); got != "passes" || len(c.Now().Ledgers["r"].Direct) != 1 {
		t.Errorf("a minute later: %s, with %v", got, c.Now().Ledgers["r"].Direct)
	}
}

func TestAReservationEnds(t *testing.T) {
	for name, end := range map[string]func(*memory.Cluster, *clocktesting.FakeClock){
		"when its object has another version": func(c *memory.Cluster, _ *clocktesting.FakeClock) { c.Put(memory.StatefulSet("a", 2)) },
		"after a minute":                      func(_ *memory.Cluster, clock *clocktesting.FakeClock) { clock.Step(time.Minute) },
	} {
		c, r, clock := start("floor: 3", memory.StatefulSet("a", 2), memory.StatefulSet("b", 2))
		admit(t, c, r, memory.StatefulSet("a", 1))
		lowered := func() int32 {
			resolver, _ := r.Lookups.In(memory.Namespace, 0).Resolver(context.Background())
			view, _ := resolver.ViewOf(context.Background(), c.Now().Workloads["b"])
			return view.ReservedState("b").Decide("b", 1).Granted
		}
		if lowered() != 2 {
			t.Errorf("%s: the sibling may use the same room", name)
		}
		if end(c, clock); lowered() != 1 {
			t.Errorf("%s: the room is not free", name)
		}
	}
}

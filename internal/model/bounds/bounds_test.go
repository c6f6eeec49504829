package bounds_test

import (
	"context"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

const nodeSets = "workloads: {apiVersion: example.com/v1, kind: Search, name: logs, counts: {path: '.spec.nodeSets[*].count', name: key, runBy: StatefulSet}}, "

func search(nodeSets string) *workloads.Workload {
	return memory.Workload(memory.Search, "logs", "", "nodeSets: ["+nodeSets+"]")
}

func start(role string, ws ...*workloads.Workload) (*memory.Cluster, *clocktesting.FakeClock) {
	clock := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	c := memory.New(clock)
	c.Put(memory.Product("copies: 3"))
	c.Put(memory.Role("r", role))
	for _, w := range ws {
		c.Put(w)
	}
	return c, clock
}

// judge gives the guard's answer as "Deny: message".
func judge(t *testing.T, c *memory.Cluster, after *workloads.Workload) string {
	t.Helper()
	verdict, err := c.Start().Admit(t.Context(), bounds.Write{Before: c.Now().Workloads[after.Name], After: after})
	if err != nil {
		t.Fatal(err)
	} else if verdict.Action == bounds.Pass {
		return "Pass"
	}
	return []string{bounds.Warn: "Warn", bounds.Clamp: "Clamp", bounds.Deny: "Deny"}[verdict.Action] + ": " + verdict.Message()
}

func TestVerdicts(t *testing.T) {
	type all = []*workloads.Workload
	a := func(replicas int32, confirm ...string) *workloads.Workload {
		return memory.StatefulSet("a", replicas, confirm...)
	}
	two := func() *workloads.Workload { return search("{name: a, count: 3}, {name: b, count: 3}") }
	for name, tt := range map[string]struct {
		role   string
		stored all
		write  *workloads.Workload
		want   string
	}{
		"a floor from the owner":       {"floorExpression: owner.spec.copies", all{a(5)}, a(1), "Deny: Requested 1 replica, but role r has a floor of 3"},
		"a field that the owner lacks": {"floorExpression: owner.spec.none", all{a(5)}, a(4), "unknown (spec.floorExpression: "},
		"a sibling's count":            {"floor: 4, directWrites: Clamp", all{a(5), memory.StatefulSet("b", 2)}, a(0), "Clamp: Requested 0 replicas, granted 2"},
		"a rule that is lifted":        {"scaleDown: {maxStep: 1}", all{a(5)}, a(3), "plimsoll.io/confirm-scale=5-to-3"},
		"by a confirmation":            {"scaleDown: {maxStep: 1}", all{a(5)}, a(3, "5-to-3"), "Pass"},
		"one that is not":              {"scaleDown: {allow: Never}", all{a(5)}, a(3, "5-to-3"), "break-glass"},
		"replicas move between counts": {nodeSets + "floor: 6", all{two()}, search("{name: a, count: 5}, {name: b, count: 1}"), "Pass"},
		"a count is dropped":           {nodeSets + "floor: 6", all{two()}, search("{name: a, count: 3}"), "Deny: spec.nodeSets[1].count: Requested 0"},
		// No role of these tests has a status.
		"what runs a count":       {nodeSets + "floor: 6", all{two(), a(3)}, a(1), "declared in spec.nodeSets[0].count of Search logs"},
		"toward its declared one": {nodeSets + "floor: 9", all{two(), a(5)}, a(3), "Pass"},
		"and what runs none":      {nodeSets + "floor: 6", all{two(), memory.StatefulSet("c", 3)}, memory.StatefulSet("c", 1), "Pass"},
		"a name from the owner": {
			strings.Replace(nodeSets, "name: key, runBy: StatefulSet}", `name: "owner.spec.copies > 0 ? key : 'x'", runBy: StatefulSet}, owner: {apiVersion: example.com/v1, kind: Product, name: product}`, 1) +
				"floor: 6", all{two(), a(3)}, a(1), "declared in spec.nodeSets[0].count",
		},
	} {
		c, _ := start(tt.role, tt.stored...)
		if got := judge(t, c, tt.write); !strings.Contains(got, tt.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, tt.want)
		}
	}
}

func TestAForgedStatusChangesNoVerdict(t *testing.T) {
	c, _ := start(nodeSets+"floor: 6", search("{name: a, count: 6}"), memory.StatefulSet("a", 6))
	role := c.Now().Roles["r"].DeepCopy()
	role.Status = plimsoll.ScalingRoleStatus{Groups: []plimsoll.GroupStatus{{Name: "other", RunBy: "other"}}}
	c.Put(role)
	if got := judge(t, c, memory.StatefulSet("a", 1)); !strings.HasPrefix(got, "Deny") {
		t.Error(got)
	}
}

func TestAStepIsNotDatedBeforeItWasTaken(t *testing.T) {
	c, clock := start("scaleDown: {interval: 1m}", memory.StatefulSet("a", 5))
	judge(t, c, memory.StatefulSet("a", 4))
	c.Call = func(_ context.Context, do func() error) error {
		clock.Step(time.Second)
		c.Put(memory.StatefulSet("a", 4))
		return do()
	}
	resolver, err := c.Start().Lookups.In(memory.Namespace, lookup.Live).Resolver(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	role, view, err := resolver.ViewOfRole(t.Context(), c.Now().Roles["r"])
	if err != nil {
		t.Fatal(err)
	}
	if noted := role.Ledger.Observe(view.Facts(role)).LastDown; noted.Sub(resolver.Now) < 2*time.Second {
		t.Errorf("a step during reads that began at %s is noted for %s", resolver.Now, noted)
	}
}

package controller

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func changeOf(l *leader, group string, replicas int32) bounds.Write {
	return bounds.Write{Before: l.Now().Workloads[group], After: memory.StatefulSet(group, replicas)}
}

func TestConditions(t *testing.T) {
	rest := regexp.MustCompile(`(Guarded=\w+)?: .*\n`)
	for want, spec := range map[string]string{
		"Ready=Enforced InBounds=WithinBounds":                             "",
		"Ready=Auditing InBounds=BelowFloor":                               "enforcement: Audit, floor: 5",
		"Ready=NoWorkloads InBounds=WithinBounds":                          "workloads: {name: b}, floor: 5",
		"Ready=BoundsUnknown Stalled=BoundsUnknown InBounds=BoundsUnknown": "floorExpression: owner.n",
		"Ready=Enforced InBounds=WithinBounds Stopped=StoppedBySpec":       "stopped: true, floor: 5",
		"Ready=Enforced InBounds=WithinBounds Emergency=Declared":          "emergency: {replicas: 9}",
		"Ready=Enforced InBounds=BelowFloor BoundsConflict=Unsatisfiable":  `floorExpression: "5", hardLimit: 4`,
	} {
		l := lead(t, 3)
		l.role(spec)
		l.pass(time.Minute)
		if got := strings.Join(strings.Fields(rest.ReplaceAllString(l.conditions("r"), " ")), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestARoleIsNotReadyBeforeItsScalerIs(t *testing.T) {
	l := lead(t, 3)
	l.role("")
	r := l.replica
	c := roleStatus{r.Inventory, r.Lookups, guarding{l.listing, func() string { return "" }}, noAutoscalers{r}, memory.Status{API: r.API}, l, newRests(l.clock)}
	if _, err := c.Reconcile(t.Context(), roleKey); err != nil {
		t.Fatal(err)
	}
	l.says(l.conditions("r"), "Ready=ScalerPending")
}

func (l *leader) hasScalers(want ...string) {
	l.Helper()
	l.pass(time.Minute)
	if got := slices.Sorted(maps.Keys(l.Now().Records)); !slices.Equal(want, got) {
		l.Fatalf("the Scalers are %v, not %v", got, want)
	}
}

func TestScalersFollowTheRole(t *testing.T) {
	l := lead(t, 3, 3)
	l.role("")
	l.hasScalers("a", "b")
	l.role("groupRules: [{name: b, autoscaling: Forbidden}]")
	l.hasScalers("a")
	l.role("scalerMode: PerRole")
	l.hasScalers("r")
	l.Remove(l.Now().Roles["r"])
	l.hasScalers()
}

const nodeSets = "workloads: {apiVersion: example.com/v1, kind: Search, name: logs, counts: {path: '.spec.nodeSets[*].count', name: key, runBy: StatefulSet}}"

func search(nodeSets string) *workloads.Workload {
	return memory.Workload(memory.Search, "logs", "", "nodeSets: ["+nodeSets+"]")
}

func TestARoleMovesFromStatefulSetsToItsOperatorsCounts(t *testing.T) {
	l := lead(t)
	// The resource is older than the StatefulSets that the ledger has seen.
	l.Put(search("{name: a, count: 3}, {name: b, count: 3}"))
	l.role("floor: 4")
	l.passes(memory.StatefulSet("a", 3))
	l.passes(memory.StatefulSet("b", 3))
	l.hasScalers("a", "b")
	l.passes(memory.StatefulSet("b", 4))
	l.role("floor: 4, " + nodeSets)
	l.hasScalers("a", "b")
	l.passes(search("{name: a, count: 3}, {name: b, count: 4}"))
	if granted, err := l.replica.Scale(t.Context(), memory.Autoscaler, "a", 2); granted != 2 {
		t.Errorf("got %d, %v", granted, err)
	}
	l.Put(search("{name: a, count: 2}, {name: c, count: 4}"))
	l.hasScalers("a", "c")
}

func TestATemplateKeepsOneRoleForEachInstallation(t *testing.T) {
	l := lead(t, 3, 3)
	l.template("floor: 2")
	l.settles(3, 3)
	if status := l.Now().Templates["t"].Status; status.Roles != 2 || status.ReadyRoles != 2 {
		t.Errorf("the template's status is %+v", status)
	}
	restored := memory.Backup(l.Now().Roles["a-t"])
	restored.Spec.Floor = 1
	l.Put(restored)
	l.remove("b")
	l.settles(3)
	if roles := l.Now().Roles; len(roles) != 1 || roles["a-t"].Spec.Floor != 2 || len(roles["a-t"].OwnerReferences) != 1 {
		t.Errorf("the roles are %+v", roles)
	}
}

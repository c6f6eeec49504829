package constraints

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that a run can be repeated. -rapid.seed picks another.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1876", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var (
	smallCount = rapid.Int32Range(0, 4)
	anyCount   = rapid.OneOf(rapid.Int32Range(0, 12), rapid.Int32Range(0, 12), rapid.SampledFrom([]int32{Unlimited - 1, Unlimited}))
)

// drawState draws up to three overlapping roles. The first, r0, has every group. Floors are
// often above limits, as they may be in storage.
func drawState(t *rapid.T, value *rapid.Generator[int32], maxRoles int) State {
	bounds := func(label string) []Bound { return at(rapid.SliceOfN(value, 0, 1).Draw(t, label)...) }
	groups := counts(rapid.SliceOfN(value, 1, 3).Draw(t, "counts")...)
	var s State
	for i := range rapid.IntRange(1, maxRoles).Draw(t, "roles") {
		role := Role{Name: fmt.Sprint("r", i), Floors: bounds("floor"), Limits: bounds("limit")}
		for _, g := range groups {
			if i == 0 || rapid.Bool().Draw(t, "selects") {
				g.Floors, g.Limits, g.Rank = bounds("group floor"), bounds("group limit"), rapid.IntRange(0, 1).Draw(t, "rank")
				role.Groups = append(role.Groups, g)
			}
		}
		s.Roles = append(s.Roles, role)
	}
	return s
}

// excess says by how much each declared bound is missed.
func excess(s State) map[string]int64 {
	missed := map[string]int64{}
	for _, role := range s.Roles {
		for _, b := range role.Breaches() {
			missed[fmt.Sprint(b.Reason, " ", b.Role, " ", b.Group)] = max(b.Replicas-int64(b.Value), int64(b.Value)-b.Replicas)
		}
	}
	return missed
}

// checkNoWorse fails if a limit is missed by more than before, or, starting inside all the
// bounds, any bound is missed.
func checkNoWorse(t *rapid.T, from, to State) {
	before := excess(from)
	for bound, by := range excess(to) {
		if by > before[bound] && (len(before) == 0 || bound[0] == ReasonHardLimit[0]) {
			t.Fatalf("%s is now missed by %d, and was by %d", bound, by, before[bound])
		}
	}
}

func decideProperties(t *rapid.T) {
	s := drawState(t, anyCount, 3)
	s.MaxReplicas = rapid.Int32Range(0, 12).Draw(t, "cap")
	x, y := anyCount.Draw(t, "x"), anyCount.Draw(t, "y")
	d := s.Decide("a", x)
	next := after(s, Step{"a", d.Granted})

	if d.Granted < d.Floor || d.Granted > d.Limit || d.Floor < 0 {
		t.Fatalf("granted %d outside [%d, %d]", d.Granted, d.Floor, d.Limit)
	}
	if d.Refused() != (x < d.Floor || x > d.Limit) || d.Refused() != (d.Cause.Reason != "") {
		t.Fatalf("%d in [%d, %d] gave %d, reason %q", x, d.Floor, d.Limit, d.Granted, d.Cause.Reason)
	}
	if s.Decide("a", d.Granted).Refused() || next.Decide("a", x).Granted != d.Granted {
		t.Fatalf("granting %d is not idempotent", d.Granted)
	}
	if other := s.Decide("a", y).Granted; x <= y && d.Granted > other {
		t.Fatalf("%d gives %d, but %d gives %d", x, d.Granted, y, other)
	}
	checkNoWorse(t, s, next)
}

func planProperties(t *rapid.T) {
	s := drawState(t, anyCount, 3)
	goal := Goal{
		Aim:  rapid.SampledFrom([]Aim{AimTotal, AimTotal, AimInBounds, AimEmergency, AimRestore}).Draw(t, "aim"),
		Role: "r0", Groups: names(s.Roles[0].Groups), Total: anyCount.Draw(t, "total"),
		Earlier: map[string]int32{"a": anyCount.Draw(t, "earlier a"), "b": anyCount.Draw(t, "earlier b")},
	}
	if goal.Aim == AimEmergency {
		s.Roles[0].EmergencyFloor = goal.Total
	}
	plan := s.Plan(goal)
	for i := range plan.Steps {
		checkNoWorse(t, s, after(s, plan.Steps[:i+1]...))
	}
	end := after(s, plan.Steps...)
	var from, to int64
	var grew, shrank bool
	for i, g := range end.Roles[0].Groups {
		was := s.Roles[0].Groups[i].Replicas
		from, to = from+int64(was), to+int64(g.Replicas)
		grew, shrank = grew || g.Replicas > was, shrank || g.Replicas < was
	}
	inside := len(excess(s)) == 0
	switch {
	case count(to) != plan.Granted:
		t.Fatalf("the parts add up to %d, but %d were granted", to, plan.Granted)
	case inside && grew && shrank:
		t.Fatalf("a group moved against the total: %v", plan.Steps)
	case shrank && (goal.Aim == AimEmergency || goal.Aim == AimRestore):
		t.Fatalf("a group was lowered: %v", plan.Steps)
	case goal.Aim == AimInBounds && len(s.Roles[0].Breaches()) == 0 && len(plan.Steps) > 0:
		t.Fatalf("a role inside its bounds was corrected: %v", plan.Steps)
	case plan.Refused() && plan.Cause.Reason == "":
		t.Fatalf("a refusal has no reason: %+v", plan)
	}
	if len(s.Roles) == 1 && to < Unlimited && s.Conflict() == "" && (goal.Aim == AimTotal || goal.Aim == AimInBounds) {
		if missed := excess(end); len(missed) > 0 {
			t.Fatalf("the plan ends outside bounds that can be met: %v", missed)
		}
		if r := s.Range(goal.Groups...); goal.Aim == AimTotal && plan.Granted != min(max(goal.Total, r.Floor), r.Limit) {
			t.Fatalf("granted %d for %d in [%d, %d]", plan.Granted, goal.Total, r.Floor, r.Limit)
		}
	}
	if len(s.Roles) == 1 {
		if again := end.Plan(goal).Steps; len(again) > 0 {
			t.Fatalf("the plan does not settle: %v, then %v", plan.Steps, again)
		}
	}
}

func TestDecideProperties(t *testing.T) { rapid.Check(t, decideProperties) }
func TestPlanProperties(t *testing.T)   { rapid.Check(t, planProperties) }
func FuzzDecide(f *testing.F)           { f.Fuzz(rapid.MakeFuzz(decideProperties)) }
func FuzzPlan(f *testing.F)             { f.Fuzz(rapid.MakeFuzz(planProperties)) }

func TestConflictAgreesWithExhaustiveSearch(t *testing.T) {
	var satisfiable func(s State, open []string) bool
	satisfiable = func(s State, open []string) bool {
		if len(open) == 0 {
			return len(excess(s)) == 0
		}
		return slices.ContainsFunc([]int32{0, 1, 2, 3, 4}, func(n int32) bool {
			return satisfiable(after(s, Step{open[0], n}), open[1:])
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		s := drawState(t, smallCount, 2)
		if conflict, ok := s.Conflict(), satisfiable(s, names(s.Roles[0].Groups)); ok == (conflict != "") {
			t.Fatalf("satisfiable is %t, but the conflict is %q", ok, conflict)
		}
	})
}

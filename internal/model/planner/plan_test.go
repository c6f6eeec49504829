package planner

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
	"github.com/plimsoll-io/plimsoll/test/states"
)

// Short names keep each case on one line.
type (
	State = constraints.State
	Role  = constraints.Role
	Group = constraints.Group
)

var at, counts, one, unknown = states.At, states.Counts, states.One, states.Unknown

func names(groups []Group) (names []string) {
	for _, g := range groups {
		names = append(names, g.Name)
	}
	return names
}

// after returns the state once a step has been written.
func after(s State, steps ...Step) State {
	for _, step := range steps {
		s = states.With(s, step.Group, step.Replicas)
	}
	return s
}

func TestPlan(t *testing.T) {
	bounded := func(a, b, c int32) []Group {
		return []Group{
			{Name: "a", Replicas: a, Floors: at(1)},
			{Name: "b", Replicas: b, Limits: at(3)},
			{Name: "c", Replicas: c},
		}
	}
	total := func(n int32) Goal { return Goal{Total: n} }
	bFirst := func(n int32) Goal { return Goal{Total: n, Ranks: map[string]int{"a": 1, "b": 0, "c": 1}} }
	withTeam := func(s State, team Role) State { s.Roles = append(s.Roles, team); return s }
	for name, tt := range map[string]struct {
		state  State
		goal   Goal
		want   []int32
		reason constraints.Reason
	}{
		"evenly, ties by name":        {one(Role{Groups: counts(0, 0, 0)}), total(4), []int32{2, 1, 1}, ""},
		"shrinking in reverse":        {one(Role{Groups: counts(2, 2, 2)}), total(4), []int32{2, 1, 1}, ""},
		"growth levels, never lowers": {one(Role{Groups: counts(5, 0, 0)}), total(8), []int32{5, 2, 1}, ""},
		"the first rank fills first":  {one(Role{Groups: bounded(1, 0, 0)}), bFirst(6), []int32{2, 3, 1}, ""},
		"the last rank empties first": {one(Role{Groups: bounded(2, 3, 2)}), bFirst(3), []int32{1, 2, 0}, ""},
		"a group's own floor":         {one(Role{Groups: bounded(1, 1, 1)}), bFirst(0), []int32{1, 0, 0}, constraints.ReasonFloor},
		"the role's floor":            {one(Role{Floors: at(4), Groups: counts(3, 3)}), total(1), []int32{2, 2}, constraints.ReasonFloor},
		"the role's limit":            {one(Role{Limits: at(5), Groups: counts(1, 1)}), total(constraints.Unlimited), []int32{3, 2}, constraints.ReasonHardLimit},
		"the largest total":           {one(Role{Groups: counts(0, 0)}), total(constraints.Unlimited), []int32{1 << 30, 1<<30 - 1}, ""},
		"stopped":                     {one(Role{Stopped: true, Floors: at(2), Groups: counts(0, 0)}), total(3), []int32{0, 0}, constraints.ReasonStopped},
		"an unknown floor":            {one(Role{Floors: unknown, Groups: counts(2, 1)}), total(1), []int32{2, 1}, constraints.ReasonBoundsUnknown},
		"the cap is on each group":    {State{MaxReplicas: 2, Roles: one(Role{Groups: counts(1, 1)}).Roles}, total(9), []int32{2, 2}, constraints.ReasonClusterLimit},
		"the cap spares a floor":      {State{MaxReplicas: 2, Roles: one(Role{Floors: at(5), Groups: counts(1, 1)}).Roles}, total(9), []int32{3, 2}, constraints.ReasonClusterLimit},
		"a group that may not move":   {one(Role{Limits: at(6), Groups: counts(1, 1, 3)}), Goal{Total: 9, Groups: []string{"a", "b"}}, []int32{2, 1, 3}, constraints.ReasonHardLimit},
		"another role on one group":   {withTeam(one(Role{Groups: counts(1, 1)}), Role{Limits: at(2), Groups: counts(1)}), total(7), []int32{2, 5}, ""},

		"no role loosens another's floor":  {withTeam(one(Role{Floors: at(4), Groups: counts(3, 3)}), Role{Name: "team", Limits: at(1), Groups: counts(3, 3)}), total(1), []int32{3, 1}, constraints.ReasonFloor},
		"correct down to another's floor":  {withTeam(one(Role{Limits: at(1), Groups: counts(5)}), Role{Name: "vendor", Floors: at(3), Groups: counts(5)}), Goal{Aim: AimInBounds}, []int32{3}, constraints.ReasonFloor},
		"one step for the whole request":   {one(Role{Down: constraints.StepRules{MaxStep: 2}, Groups: counts(3, 3, 3)}), total(6), []int32{3, 2, 2}, constraints.ReasonMaxStep},
		"one group under an interval":      {one(Role{Down: constraints.StepRules{Interval: 1}, Groups: counts(3, 3)}), total(2), []int32{3, 1}, constraints.ReasonInterval},
		"a request that had to look again": {one(Role{Down: constraints.StepRules{MaxStep: 2}, Groups: counts(3, 2)}), Goal{Moved: map[string]int32{"b": -1}}, []int32{2, 2}, constraints.ReasonMaxStep},
		"a correction obeys step rules":    {one(Role{Limits: at(1), Down: constraints.StepRules{MaxStep: 1}, Groups: counts(5)}), Goal{Aim: AimInBounds}, []int32{4}, constraints.ReasonMaxStep},
		"an emergency does not":            {one(Role{EmergencyFloor: 8, Up: constraints.StepRules{Never: true}, Groups: counts(1)}), Goal{Aim: AimEmergency}, []int32{8}, ""},
		"nor a restore":                    {one(Role{Up: constraints.StepRules{Never: true}, Groups: counts(1)}), Goal{Aim: AimRestore, Earlier: map[string]int32{"a": 4}}, []int32{4}, ""},
		"a held group stops no other":      {one(Role{Limits: at(2), Groups: counts(3, 3)}), Goal{Aim: AimInBounds, Held: []string{"b"}}, []int32{1, 3}, ""},

		"correct up":                    {one(Role{Floors: at(5), Groups: counts(1, 1)}), Goal{Aim: AimInBounds}, []int32{3, 2}, ""},
		"correct to one, not none":      {one(Role{Limits: at(1), Groups: counts(1, 1)}), Goal{Aim: AimInBounds}, []int32{1, 0}, ""},
		"correct nothing under audit":   {one(Role{Audit: true, Limits: at(1), Groups: counts(1, 1)}), Goal{Aim: AimInBounds}, []int32{1, 1}, ""},
		"correct only this role":        {withTeam(one(Role{Groups: counts(5)}), Role{Limits: at(2), Groups: counts(5)}), Goal{Aim: AimInBounds}, []int32{5}, ""},
		"correct up to another's limit": {withTeam(one(Role{Floors: at(5), Groups: counts(1)}), Role{Limits: at(2), Groups: counts(1)}), Goal{Aim: AimInBounds}, []int32{2}, ""},
		"correct ignores a recovery":    {one(Role{EmergencyFloor: 9, Groups: counts(1)}), Goal{Aim: AimInBounds}, []int32{1}, ""},

		"an emergency counts siblings": {one(Role{EmergencyFloor: 8, Groups: counts(1, 1, 3)}), Goal{Aim: AimEmergency, Groups: []string{"a", "b"}}, []int32{3, 2, 3}, ""},
		"an emergency obeys a limit":   {one(Role{EmergencyFloor: 8, Limits: at(3), Groups: counts(1, 1)}), Goal{Aim: AimEmergency}, []int32{2, 1}, ""},
		"an emergency lowers nothing":  {one(Role{EmergencyFloor: 8, Limits: at(3), Groups: counts(4, 1)}), Goal{Aim: AimEmergency}, []int32{4, 1}, ""},
		"an emergency under audit":     {one(Role{Audit: true, EmergencyFloor: 8, Limits: at(3), Groups: counts(1, 1)}), Goal{Aim: AimEmergency}, []int32{2, 1}, ""},

		"stop":                     {one(Role{Stopped: true, Floors: at(3), Groups: counts(4, 1)}), Goal{Aim: AimStop}, []int32{0, 0}, ""},
		"restore":                  {one(Role{Floors: at(3), Groups: counts(0, 1)}), Goal{Aim: AimRestore, Earlier: map[string]int32{"a": 1, "b": 4}}, []int32{1, 4}, ""},
		"restore only raises":      {one(Role{Limits: at(2), Groups: counts(6)}), Goal{Aim: AimRestore, Earlier: map[string]int32{"a": 4}}, []int32{6}, ""},
		"restore to a new floor":   {one(Role{Floors: at(5), Groups: counts(0)}), Goal{Aim: AimRestore, Earlier: map[string]int32{"a": 4}}, []int32{5}, ""},
		"restore shares new limit": {one(Role{Limits: at(4), Groups: counts(0, 0)}), Goal{Aim: AimRestore, Earlier: map[string]int32{"a": 4, "b": 4}}, []int32{2, 2}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			tt.goal.Role = "r"
			if tt.goal.Groups == nil {
				tt.goal.Groups = names(tt.state.Roles[0].Groups)
			}
			plan := Make(tt.state, tt.goal)
			var got []int32
			for _, g := range after(tt.state, plan.Steps...).Roles[0].Groups {
				got = append(got, g.Replicas)
			}
			if !slices.Equal(got, tt.want) || plan.Cause.Reason != tt.reason {
				t.Errorf("got %v (%q), want %v (%q)", got, plan.Cause.Reason, tt.want, tt.reason)
			}
			if plan.Refused() && !slices.Contains(plan.Terms, plan.Cause) {
				t.Errorf("the cause %+v is none of the terms %+v", plan.Cause, plan.Terms)
			}
		})
	}
}

func TestAuditReportsWhatItWouldRefuse(t *testing.T) {
	plan := Make(one(Role{Audit: true, Floors: at(4), Groups: counts(3, 3)}), Goal{Role: "r", Groups: []string{"a", "b"}, Total: 2})
	if plan.Granted != 2 || plan.Audited == nil || plan.Audited.Granted != 4 {
		t.Errorf("got %+v, want 2 granted where the floor would have given 4", plan)
	}
}

func TestStepsKeepBothBoundsWhileCountsChangeHands(t *testing.T) {
	s := one(Role{Floors: at(4), Limits: at(6), Groups: []Group{{Name: "a", Replicas: 4, Limits: at(0)}, {Name: "b"}}})
	got := Make(s, Goal{Role: "r", Groups: []string{"a", "b"}, Total: 4}).Steps
	if diff := cmp.Diff([]Step{{"b", 2}, {"a", 2}, {"b", 4}, {"a", 0}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRangeIgnoresCounts(t *testing.T) {
	for _, sibling := range []int32{0, 2, 50} {
		s := one(Role{Floors: at(6), Limits: at(10), EmergencyFloor: 9, Groups: []Group{
			{Name: "a"}, {Name: "b", Replicas: sibling, Floors: at(1), Limits: at(4)},
		}})
		if r := RangesIn(s).Of("a"); r.Floor != 2 || r.Limit != 9 {
			t.Errorf("with b at %d, a ranges from %d to %d, want 2 to 9", sibling, r.Floor, r.Limit)
		}
		if r := RangesIn(s).Of("a", "b"); r.Floor != 6 || r.Limit != 10 {
			t.Errorf("with b at %d, the sum ranges from %d to %d, want 6 to 10", sibling, r.Floor, r.Limit)
		}
	}
}

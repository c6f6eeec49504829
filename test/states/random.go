package states

import (
	"flag"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// RunSeeded runs tests with a fixed seed, so that a run can be repeated. -rapid.seed picks another.
func RunSeeded(m *testing.M) int {
	for name, value := range map[string]string{"rapid.seed": "1876", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	return m.Run()
}

// AnyCount is mostly small, and otherwise at the edge of int32.
var AnyCount = rapid.OneOf(rapid.Int32Range(0, 12), rapid.Int32Range(0, 12), rapid.Int32Range(constraints.Unlimited-1, constraints.Unlimited))

// Draw draws overlapping roles over up to three groups. The first, r0, has them all. Floors are
// often above limits, as they may be in storage.
func Draw(t *rapid.T, value *rapid.Generator[int32], maxRoles int) constraints.State {
	bounds := func(label string) []constraints.Bound { return At(rapid.SliceOfN(value, 0, 1).Draw(t, label)...) }
	groups := Counts(rapid.SliceOfN(value, 1, 3).Draw(t, "counts")...)
	var s constraints.State
	for i := range rapid.IntRange(1, maxRoles).Draw(t, "roles") {
		role := constraints.Role{Name: fmt.Sprint("r", i), Floors: bounds("floor"), Limits: bounds("limit")}
		for _, g := range groups {
			if i == 0 || rapid.Bool().Draw(t, "selects") {
				g.Floors, g.Limits = bounds("group floor"), bounds("group limit")
				role.Groups = append(role.Groups, g)
			}
		}
		s.Roles = append(s.Roles, role)
	}
	return s
}

// Place names a bound in a drawn state. One on a sum has no Group.
type Place struct {
	Role, Group string
	Upper       bool
}

// Missed says by how much each bound is missed. It shares no code with what it judges.
func Missed(s constraints.State) map[Place]int64 {
	missed := map[Place]int64{}
	check := func(role, group string, floors, limits []constraints.Bound, held int64) {
		for _, b := range floors {
			if by := int64(b.Value) - held; by > 0 {
				missed[Place{role, group, false}] = by
			}
		}
		for _, b := range limits {
			if by := held - int64(b.Value); by > 0 && b.Value != constraints.Unlimited {
				missed[Place{role, group, true}] = by
			}
		}
	}
	for _, role := range s.Roles {
		var sum int64
		for _, g := range role.Groups {
			sum += int64(g.Replicas)
			check(role.Name, g.Name, g.Floors, g.Limits, int64(g.Replicas))
		}
		if len(role.Groups) > 0 {
			check(role.Name, "", role.Floors, role.Limits, sum)
		}
	}
	return missed
}

// CheckNoWorse fails if a limit is missed by more than before, or, starting inside all the
// bounds, any bound is missed.
func CheckNoWorse(t *rapid.T, from, to constraints.State) {
	before := Missed(from)
	for bound, by := range Missed(to) {
		if by > before[bound] && (len(before) == 0 || bound.Upper) {
			t.Fatalf("%+v is now missed by %d, and was by %d", bound, by, before[bound])
		}
	}
}

package constraints

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// This file looks at the declared bounds alone: known floors and hard limits, Audit or not,
// without stops and emergencies.

// Range is the counts that some groups can ever be granted between them.
type Range struct {
	Floor, Limit int32
	// FloorCause and LimitCause are the bounds behind them, where there is one.
	FloorCause, LimitCause Term
}

// Range gives the counts that the declared bounds leave to the sum of some groups when their
// siblings are as obliging as can be. It does not change as counts do.
func (s State) Range(groups ...string) Range {
	d := s.declared()
	asked := set{}
	for _, name := range groups {
		asked[name] = true
	}
	r := interval{limit: Unlimited}
	var floors, limits, capped int64
	for _, name := range groups {
		own := d.group(name)
		floors, limits = floors+int64(min(own.floor, own.limit)), limits+int64(own.limit)
		capped += int64(min(own.limit, max(own.floor, cmp.Or(max(s.MaxReplicas, 0), Unlimited))))
		if own.floor > 0 {
			r.floorCause = own.floorCause
		}
		r.limitCause = own.limitCause
	}
	r.floor, r.limit = count(floors), count(limits)
	for _, sum := range d.sums {
		if !sum.groups.meets(asked) {
			continue
		}
		floor, limit := sum.floorCause, sum.limitCause
		floor.Effective = count(int64(sum.floor) - d.limits(sum.groups, asked) + d.floors(asked, sum.groups))
		r.tighten(floor)
		if sum.limit != Unlimited {
			limit.Effective = count(int64(sum.limit) - d.floors(sum.groups, asked) + d.limits(asked, sum.groups))
			r.tighten(limit)
		}
	}
	r.floor = min(r.floor, r.limit)
	if limit := max(count(capped), r.floor); limit < r.limit {
		r.limit, r.limitCause = limit, s.capTerm()
	}
	return Range{Floor: r.floor, Limit: r.limit, FloorCause: r.floorCause, LimitCause: r.limitCause}
}

// Breach is a declared bound that the current counts do not satisfy.
type Breach struct {
	Term
	// Replicas is the count of the group, or the sum, that the bound is about.
	Replicas int64
}

// String describes the breach as a clause.
func (b Breach) String() string {
	return fmt.Sprintf("%s, but the count is %d", b.Term, b.Replicas)
}

// Breaches lists the role's own declared bounds that its groups are outside of.
func (r Role) Breaches() (breaches []Breach) {
	terms, sum := r.terms(func(string) bool { return true })
	alone := State{Roles: []Role{r}}
	for _, t := range terms {
		held := sum
		if t.Group != "" {
			held = int64(alone.replicas(t.Group))
		}
		if t.Reason == ReasonFloor && held < int64(t.Value) || t.Reason == ReasonHardLimit && count(held) > t.Value {
			breaches = append(breaches, Breach{Term: t, Replicas: held})
		}
	}
	return breaches
}

// Conflict says why no counts satisfy the declared bounds, or returns "".
//
// It never reports a conflict that is none. It finds every conflict among roles that are
// nested or disjoint, and between any two that overlap in part.
func (s State) Conflict() string {
	d := s.declared()
	clash := func(floor, limit Term, least, most int64) string {
		return fmt.Sprintf("at least %d replicas are needed and at most %d are allowed: %s, while %s", least, most, floor, limit)
	}
	for _, name := range slices.Sorted(maps.Keys(d.groups)) {
		if own := d.groups[name]; own.floor > own.limit {
			return clash(own.floorCause, own.limitCause, int64(own.floor), int64(own.limit))
		}
	}
	// Smaller sums come first, so that each is tightened by those inside it before it is used.
	for i := range d.sums {
		d.absorb(i)
	}
	for _, p := range d.sums {
		for _, q := range d.sums {
			if q.limit == Unlimited || !p.groups.meets(q.groups) {
				continue
			}
			if least := int64(p.floor) - d.limits(p.groups, q.groups) + d.floors(q.groups, p.groups); least > int64(q.limit) {
				return clash(p.floorCause, q.limitCause, least, int64(q.limit))
			}
		}
	}
	return ""
}

type set map[string]bool

func (s set) meets(other set) bool {
	for name := range s {
		if other[name] {
			return true
		}
	}
	return false
}

func (s set) within(other set) bool {
	for name := range s {
		if !other[name] {
			return false
		}
	}
	return true
}

// declaredSum is the bounds on the sum of a set of groups, from all roles with that set.
type declaredSum struct {
	interval
	groups set
}

type declared struct {
	groups map[string]interval
	// sums is ordered by the number of groups.
	sums []*declaredSum
}

func (s State) declared() declared {
	d := declared{groups: map[string]interval{}}
	for _, role := range s.Roles {
		sum := &declaredSum{interval: interval{limit: Unlimited}, groups: set{}}
		for _, g := range role.Groups {
			sum.groups[g.Name] = true
		}
		if i := slices.IndexFunc(d.sums, func(o *declaredSum) bool { return maps.Equal(o.groups, sum.groups) }); i >= 0 {
			sum = d.sums[i]
		} else {
			d.sums = append(d.sums, sum)
		}
		terms, _ := role.terms(func(string) bool { return true })
		for _, t := range terms {
			if t.Reason != ReasonFloor && t.Reason != ReasonHardLimit {
				continue
			}
			if t.Group == "" {
				sum.tighten(t)
			}
			// The sum of one group is that group's count.
			if t.Group != "" || len(role.Groups) == 1 {
				name := cmp.Or(t.Group, role.Groups[0].Name)
				own := d.group(name)
				own.tighten(t)
				d.groups[name] = own
			}
		}
	}
	slices.SortStableFunc(d.sums, func(a, b *declaredSum) int { return cmp.Compare(len(a.groups), len(b.groups)) })
	return d
}

func (d declared) group(name string) interval {
	if own, ok := d.groups[name]; ok {
		return own
	}
	return interval{limit: Unlimited}
}

// floors adds up the own floors of the groups that are in one set and not in another.
func (d declared) floors(in, notIn set) (total int64) {
	for name := range in {
		if own := d.group(name); !notIn[name] {
			total += int64(min(own.floor, own.limit))
		}
	}
	return total
}

// limits is to limits what floors is to floors.
func (d declared) limits(in, notIn set) (total int64) {
	for name := range in {
		if !notIn[name] {
			total += int64(d.group(name).limit)
		}
	}
	return total
}

// absorb tightens a sum by what the groups and the smaller sums inside it add up to.
func (d declared) absorb(i int) {
	outer, covered := d.sums[i], set{}
	var pieces []interval
	for _, inner := range slices.Backward(d.sums[:i]) {
		if inner.groups.within(outer.groups) && !inner.groups.meets(covered) {
			maps.Copy(covered, inner.groups)
			pieces = append(pieces, inner.interval)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(outer.groups)) {
		if !covered[name] {
			pieces = append(pieces, d.group(name))
		}
	}
	var floor, limit Term
	var floors, limits int64
	for _, piece := range pieces {
		floors, limits, limit = floors+int64(piece.floor), limits+int64(piece.limit), piece.limitCause
		if piece.floor > 0 {
			floor = piece.floorCause
		}
	}
	floor.Effective, limit.Effective, limit.Upper = count(floors), count(limits), true
	outer.tighten(floor)
	outer.tighten(limit)
}

package bounds

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Role is a ScalingRole with its groups found and its expressions evaluated.
type Role struct {
	constraints.Role
	Object *plimsoll.ScalingRole
	// Members runs parallel to Groups, and says where each is read and written.
	Members []*workloads.Group
	// Ranks gives each group the index of the first rule that matches it, or else one past the last.
	Ranks  map[string]int
	Ledger *ledger.Book
	// Now is the time as of which the role was evaluated.
	Now time.Time
	// Stop says who stopped the role, if anybody.
	Stop ledger.Stop
	// AuditUntil is the end of a break-glass period that is running.
	AuditUntil time.Time
	// AuditIgnored says why a break-glass annotation has no effect.
	AuditIgnored string
	// Problems says which expressions gave no result.
	Problems []Problem
	// Unavailable says why the workloads' kind cannot be read.
	Unavailable error
	// Round is what the pods have answered, if a step has needed that.
	Round *answers.Round

	// index gives the place of each group in Groups and Members.
	index map[string]int
	// dropped names the groups that are members only until the write that is being judged.
	dropped sets.Set[string]
	pods    *podReading
}

// Problem is a field of a role that gave no result.
type Problem struct {
	// Group is set if the field is about one group.
	Field, Group string
	Err          error
}

// Cause says what went wrong, and for which group.
func (p Problem) Cause() string {
	cause := p.Err.Error()
	if p.Group != "" {
		cause = "for " + p.Group + ": " + cause
	}
	return text.Truncate(text.Line(cause), 560)
}

// String gives the field and the cause.
func (p Problem) String() string {
	if p.Group != "" {
		return p.Field + ", " + p.Cause()
	}
	return p.Field + ": " + p.Cause()
}

// Group returns the group of a name, or nil.
func (r *Role) Group(name string) *workloads.Group {
	if i, ok := r.index[name]; ok {
		return r.Members[i]
	}
	return nil
}

// AllGroups implements ledger.Groups.
func (r *Role) AllGroups() []*workloads.Group { return r.Members }

// InDoubt reports whether it is unknown if a group is in the role, because its match failed.
func (r *Role) InDoubt(name string) bool {
	i, ok := r.index[name]
	return ok && r.Groups[i].InDoubt
}

// GroupsIn lists the groups that an object holds.
func (r *Role) GroupsIn(w *workloads.Workload) []*workloads.Group {
	// Without counts a group has its workload's name, which spares a search through a large role.
	if r.Object.Spec.Workloads.Counts == nil {
		if g := r.Group(w.Name); g != nil && g.Holder.Key() == w.Key() {
			return []*workloads.Group{g}
		}
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Members), func(g *workloads.Group) bool { return g.Holder.Name != w.Name || g.Holder.Key() != w.Key() })
}

func (r *Role) hasGroupIn(w *workloads.Workload) bool {
	if r.Object.Spec.Workloads.Counts == nil {
		return len(r.GroupsIn(w)) > 0
	}
	return slices.ContainsFunc(r.Members, func(g *workloads.Group) bool { return g.Holder.Name == w.Name && g.Holder.Key() == w.Key() })
}

// Floor is the role's known floor on the sum.
func (r *Role) Floor() (floor int32) {
	for _, b := range r.Floors {
		floor = max(floor, b.Value)
	}
	return floor
}

// Limit is the role's known hard limit on the sum.
func (r *Role) Limit() int32 {
	limit := int32(constraints.Unlimited)
	for _, b := range r.Limits {
		if b.Unknown == "" {
			limit = min(limit, b.Value)
		}
	}
	return limit
}

// Optional gives a limit as the API shows it: unset if there is none.
func Optional(limit int32) *int32 {
	if limit == constraints.Unlimited {
		return nil
	}
	return &limit
}

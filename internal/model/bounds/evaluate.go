package bounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// maxProblems is how many failed expressions a role lists. One cause can fail thousands.
const maxProblems = 20

// rememberFrom is how many of a role's groups are evaluated afresh each time. Keeping the results of
// every small role would cost more memory than it saves time.
const rememberFrom = 4

// MatchField is the Source of the unknown bounds that a failed match puts on the sum.
const MatchField = "spec.workloads.match"

// evaluation is the work of evaluating one role.
type evaluation struct {
	*Resolver
	role   *Role
	budget *expression.Budget
	// counts is nil unless the role has counts.
	counts *workloads.Counts
	// object is what read has made of unpacked.
	read     func(*workloads.Workload) (map[string]any, error)
	unpacked *workloads.Workload
	object   map[string]any
	// failed is a passing error of the Source, which CEL would turn into an unknown bound.
	failed error
	// evaluated is set once the bounds are known. Step rules are evaluated after that.
	evaluated      bool
	relatedObjects map[workloads.Ref]map[string]any
}

func (e *evaluation) run(ctx context.Context) error {
	role, spec := e.role, &e.role.Object.Spec
	role.Name, role.Explanation = role.Object.Name, text.Line(spec.Explanation)
	role.ExemptUsers, role.ExemptAutoscalers = spec.ExemptUsers, spec.Autoscaling == plimsoll.AutoscalingExempt
	role.Ranks, role.index = map[string]int{}, map[string]int{}

	// The ledger comes first, so that workloads read live are never older than it.
	stored, err := e.Source.Ledger(ctx, role.Object.Namespace, role.Name)
	if err != nil {
		return err
	}
	role.Ledger = ledger.Open(stored, role.Object, role, e.Now)
	if err := role.Ledger.Unreadable(); err != nil {
		e.doubtSum("ledger", "", err)
	}
	if err := e.addGroups(ctx); err != nil {
		return err
	}

	sum := spec.Bounds
	if len(role.Groups) == 0 {
		// There is no owner to ask yet, and nothing to bound.
		sum.FloorExpression, sum.HardLimitExpression = "", ""
	}
	vars := e.variables(ctx, e.holders()...)
	floors, limits := e.bounds(sum, "spec", "", "", expression.OfRole, vars)
	role.Floors, role.Limits = append(role.Floors, floors...), append(role.Limits, limits...)
	e.steps(ctx)
	e.stop(vars)
	e.emergency()
	role.audit()

	if e.Terminating {
		role.Role = constraints.Role{Name: role.Name, Groups: role.Groups, ExemptAutoscalers: role.ExemptAutoscalers}
		for i, g := range role.Groups {
			role.Groups[i] = constraints.Group{Name: g.Name, Replicas: g.Replicas, Forbidden: g.Forbidden}
		}
	}
	e.evaluated = true
	return e.failed
}

func (e *evaluation) addGroups(ctx context.Context) error {
	object := e.role.Object
	candidates, err := e.Source.Workloads(ctx, object)
	if counts := object.Spec.Workloads.Counts; err == nil && counts != nil {
		err = CheckPath(counts, nil)
		e.counts, _ = workloads.ParseCounts(counts)
	}
	if IsUnavailable(err) {
		e.role.Unavailable = err
		return nil
	}
	for i := 0; err == nil && i < len(candidates); i++ {
		switch {
		case e.Superseded != nil && e.Superseded(object):
			err = ErrSuperseded
		case ctx.Err() != nil:
			err = ctx.Err()
		case e.counts != nil:
			err = e.addCounts(ctx, candidates[i])
		default:
			var taken bool
			if taken, err = e.takenByProduct(ctx, candidates[i]); !taken && err == nil {
				e.addGroup(ctx, workloads.Whole(candidates[i]))
			}
		}
	}
	return err
}

// takenByProduct reports whether the role is a fallback, and a product's entry is known to have a workload as a group.
func (e *evaluation) takenByProduct(ctx context.Context, w *workloads.Workload) (bool, error) {
	if !e.role.Object.Spec.Workloads.Fallback {
		return false, nil
	}
	objects, err := e.Source.RolesSelecting(ctx, w)
	for _, object := range objects {
		if !templates.OfProduct(object) {
			continue
		} else if role, err := e.Role(ctx, object); err != nil || len(role.GroupsIn(w)) > 0 && !role.InDoubt(w.Name) {
			return err == nil, err
		}
	}
	return false, err
}

func (e *evaluation) addGroup(ctx context.Context, g *workloads.Group) {
	role, spec := e.role, &e.role.Object.Spec
	vars := e.ofGroup(ctx, g)
	if g.Entry == nil && len(role.Members) >= rememberFrom {
		vars.Remember = g.Holder
	}
	group, rank := constraints.Group{Name: g.Name, Replicas: g.Replicas}, len(spec.GroupRules)
	if spec.Workloads.Match != "" {
		matches, err := expression.Bool(spec.Workloads.Match, e.scope(expression.OfMatch), vars)
		if err != nil {
			group.InDoubt = true
			e.doubtSum(MatchField, g.Name, err)
		} else if !matches {
			return
		}
	}
	if g.Entry != nil && g.Entry.Problem != "" {
		e.doubtSum(PathField, g.Name, errors.New(g.Entry.Problem))
	}
	forbid := func(source, explanation string) {
		group.Forbidden = &constraints.Bound{Source: source, Explanation: cmp.Or(explanation, role.Explanation)}
	}
	if spec.Autoscaling != plimsoll.AutoscalingAllowed && !role.ExemptAutoscalers {
		forbid("spec.autoscaling", "")
	}
	for i, rule := range spec.GroupRules {
		path := fmt.Sprintf("spec.groupRules[%d]", i)
		if rule.Name != "" && rule.Name != g.Name && rule.Name != g.OwnName {
			continue
		}
		if rule.Match != "" {
			matches, err := expression.Bool(rule.Match, e.scope(expression.OfGroup), vars)
			if err != nil {
				doubt := e.unknown(path+".match", g.Name, err)
				group.Floors, group.Limits = append(group.Floors, doubt), append(group.Limits, doubt)
			}
			if !matches {
				continue
			}
		}
		explanation := text.Line(rule.Explanation)
		floors, limits := e.bounds(rule.Bounds, path, g.Name, explanation, expression.OfGroup, vars)
		group.Floors, group.Limits = append(group.Floors, floors...), append(group.Limits, limits...)
		rank = min(rank, i)
		if rule.Autoscaling == plimsoll.AutoscalingForbidden {
			forbid(path+".autoscaling", explanation)
		}
	}
	role.add(g, group, rank)
}

func (r *Role) add(g *workloads.Group, group constraints.Group, rank int) {
	r.Ranks[g.Name], r.index[g.Name] = rank, len(r.Members)
	r.Groups, r.Members = append(r.Groups, group), append(r.Members, g)
}

// doubtSum makes the bounds on the sum unknown, because one group is. Saying so once is enough.
func (e *evaluation) doubtSum(field, group string, err error) {
	if role, doubt := e.role, e.unknown(field, group, err); len(role.Floors) == 0 {
		role.Floors, role.Limits = append(role.Floors, doubt), append(role.Limits, doubt)
	}
}

func (e *evaluation) bounds(
	spec plimsoll.Bounds, path, group, explanation string, scope expression.Scope, vars expression.Variables,
) (floors, limits []constraints.Bound) {
	known := func(field string, value int32) constraints.Bound {
		return constraints.Bound{Value: value, Source: path + field, Explanation: explanation}
	}
	computed := func(field, source string) constraints.Bound {
		value, err := expression.Count(source, e.scope(scope), vars)
		if err != nil {
			return e.unknown(path+field, group, err)
		}
		bound := known(field, value)
		bound.Follows = expression.Follows(source, e.scope(scope))
		return bound
	}
	if spec.Floor > 0 {
		floors = append(floors, known(".floor", spec.Floor))
	}
	if spec.FloorExpression != "" {
		floors = append(floors, computed(".floorExpression", spec.FloorExpression))
	}
	if spec.HardLimit != nil {
		limits = append(limits, known(".hardLimit", *spec.HardLimit))
	}
	if spec.HardLimitExpression != "" {
		limits = append(limits, computed(".hardLimitExpression", spec.HardLimitExpression))
	}
	return floors, limits
}

func (e *evaluation) unknown(field, group string, err error) constraints.Bound {
	problem := Problem{Field: field, Group: group, Err: err}
	if len(e.role.Problems) < maxProblems {
		e.role.Problems = append(e.role.Problems, problem)
	}
	return constraints.Bound{Unknown: problem.String(), Source: field}
}

func (e *evaluation) stop(vars expression.Variables) {
	role, spec := e.role, &e.role.Object.Spec
	if spec.StoppedWhen != "" && len(role.Groups) > 0 {
		stopped, err := expression.Bool(spec.StoppedWhen, e.scope(expression.OfRole), vars)
		if err != nil {
			role.StopUnknown = e.unknown("spec.stoppedWhen", "", err).Unknown
		} else if stopped {
			role.Stop = ledger.StopByOperator
		}
	}
	if role.Stopped = spec.Stopped; role.Stopped && !role.HoldStop() {
		role.Stop = ledger.StopBySpec
	} else if role.Stop == ledger.StopByOperator {
		// The operator's own stop does not wait for Plimsoll's.
		role.Stopped, role.StopHeld, role.StopUnknown = true, false, ""
	}
}

func (e *evaluation) emergency() {
	role := e.role
	if declared := role.Object.Spec.Emergency; declared != nil {
		role.EmergencyFloor = declared.Replicas
		return
	}
	// An emergency that has ended only slows the way down, so its floor is never above the count.
	fading, _ := role.Ledger.FadingFloor(e.RecoveryPeriod)
	var sum int64
	for _, g := range role.Groups {
		sum += int64(g.Replicas)
	}
	if floor := int32(min(int64(fading), sum)); floor > role.Floor() {
		role.EmergencyFloor = floor
	}
}

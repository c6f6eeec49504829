package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// aboutRole places a problem in a role, or in the template behind it.
func (a across) aboutRole(role *plimsoll.ScalingRole, path, message, fix string) Problem {
	if template, ok := a.generated[role]; ok {
		return a.about(identity{templateKind.GroupKind(), "", template.Name}, "spec.role"+strings.TrimPrefix(path, "spec"),
			fmt.Sprintf("as %s/%s: %s", role.Namespace, role.Name, message), fix)
	}
	return a.about(identity{roleKind.GroupKind(), role.Namespace, role.Name}, path, message, fix)
}

func (a across) checkRole(ctx context.Context, resolver *bounds.Resolver, object *plimsoll.ScalingRole) error {
	role, view, err := resolver.ViewOfRole(ctx, object)
	if err != nil {
		return err
	}
	for _, problem := range role.Problems {
		// What does not compile in a file has been reported.
		p := a.aboutRole(object, problem.Field, problem.Cause(), "")
		if (p.File == "" || !errors.Is(problem.Err, expression.ErrCompile)) && problem.Field != bounds.PathField {
			a.unchecked(p)
		}
	}
	for _, g := range role.Members {
		if g.Entry != nil && g.Entry.Problem != "" {
			a.problem(a.about(identity{g.Holder.Kind.GroupKind(), g.Holder.Namespace, g.Holder.Name}, g.Field(), g.Entry.Problem, "Correct the value."))
		}
	}
	// Nobody has asked for an assumed role, so nobody expects it to match or its steps to be checked.
	expected := !a.Live && !a.isAssumed(a.generated[object]) && !object.Spec.Workloads.Fallback
	if len(role.Members) == 0 {
		if p := a.aboutRole(object, "spec.workloads", a.nothingMatches(), ""); expected || p.File != "" && a.generated[object] == nil {
			a.unchecked(p)
		}
		return nil
	}
	for field, rules := range map[string]*plimsoll.StepRules{"spec.scaleDown": object.Spec.ScaleDown, "spec.scaleUp": object.Spec.ScaleUp} {
		if rules != nil && expected {
			a.unchecked(a.aboutRole(object, field, "a step goes from the cluster's count, which only --live knows", ""))
		}
	}
	for _, field := range bounds.Unchecked(&object.Spec) {
		if !a.isAssumed(a.generated[object]) {
			a.unchecked(a.aboutRole(object, field, "it goes by how the product is at the moment of a step", ""))
		}
	}
	if conflict := planner.Conflict(view.State()); conflict != "" && (object.Spec.HardLimit == nil || object.Spec.Floor <= *object.Spec.HardLimit) {
		a.problem(a.aboutRole(object, "spec", plimsoll.ConditionBoundsConflict+": "+conflict, "Lower the floor, or raise the limit."))
	}
	a.checkCounts(role, view)
	for _, f := range findings.Surges(role) {
		if g := role.Group(f.Workload); a.HasCount(g) {
			a.problem(a.about(identity{g.Runner.Kind.GroupKind(), g.Runner.Namespace, g.Runner.Name}, f.Field,
				string(f.Type)+": "+strings.TrimSuffix(f.Message, " "+f.Fix), f.Fix).because(string(f.Type)))
		}
	}
	return nil
}

func (a across) nothingMatches() string {
	if a.Live {
		return "no workload in the input or in the cluster matches"
	}
	return "no workload in the input matches"
}

// checkCounts reports the counts that are outside a role's bounds.
func (a across) checkCounts(role *bounds.Role, view *bounds.View) {
	for _, breach := range planner.Breaches(role.Role) {
		groups := role.Members
		if breach.Group != "" {
			groups = []*workloads.Group{role.Group(breach.Group)}
		}
		w := groups[0].Holder
		switch i := slices.IndexFunc(groups, func(g *workloads.Group) bool { return !a.HasCount(g) || leftToScaler(view, g) }); {
		case role.Stopped:
		case i >= 0:
			a.unchecked(a.aboutRole(role.Object, breach.Source, "the count of "+groups[i].Name+" is not in the input", ""))
		default:
			fix := fmt.Sprintf("Set it to %d.", breach.Value)
			if len(groups) > 1 {
				fix = fmt.Sprintf("Make the counts of %s add up to %d.", strings.Join(workloads.Names(groups), ", "), breach.Value)
			}
			reason := plimsoll.ReasonBelowFloor
			if breach.Upper {
				reason = plimsoll.ReasonAboveHardLimit
			}
			a.problem(a.about(identity{w.Kind.GroupKind(), w.Namespace, w.Name}, groups[0].Field(),
				strings.TrimSpace(breach.String()+". "+breach.Explanation), fix).because(reason))
		}
	}
}

// leftToScaler reports whether a manifest leaves out an operator's count that a Scaler may have written.
func leftToScaler(view *bounds.View, g *workloads.Group) bool {
	return g != nil && g.Entry != nil && g.Entry.Absent && view.Forbidden(g.Name) == nil
}

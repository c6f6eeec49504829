package findings

import (
	"context"
	"fmt"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func notFound(a *Autoscaler, problem, fix string) []Finding {
	return []Finding{newFinding(plimsoll.FindingScalerNotFound, a, &bounds.View{}, nil, targetField, problem, fix)}
}

// misaddressed reports a target that is half a Scaler's, as a forced upgrade can leave it.
func (c Checker) misaddressed(ctx context.Context, a *Autoscaler) ([]Finding, error) {
	scaler, err := c.Scaler(ctx, a.Namespace, a.Target.Name)
	fix := "Set " + targetField + " to the apiVersion and kind of the workload."
	if scaler != nil {
		fix = retarget(scaler)
	}
	return notFound(a, fmt.Sprintf("%s scales nothing, because apiVersion %q has no kind %q.", a, a.Ref.APIVersion, a.Ref.Kind), fix), err
}

// missing says why there is no Scaler of the name that an autoscaler wants.
func (c Checker) missing(ctx context.Context, a *Autoscaler) ([]Finding, error) {
	name := a.Target.Name
	meant := c.Inventory.Holding(a.Namespace, name)
	if role := c.Inventory.Role(a.Namespace, name); role != nil && role.Spec.ScalerMode == plimsoll.ScalerModePerRole {
		meant = append(meant, c.Inventory.Selected(a.Namespace, inventory.Select(role.Spec.Workloads))...)
	}
	view, err := c.Resolver.ViewOf(ctx, meant...)
	if err != nil {
		return nil, err
	}
	var groups []*workloads.Group
	for _, holder := range meant {
		groups = append(groups, slices.DeleteFunc(view.GroupsIn(holder), func(g *workloads.Group) bool {
			return g.Name != name && (view.Role(name) == nil || view.Role(name).Group(g.Name) == nil)
		})...)
	}
	var other *bounds.Scaler
	for _, g := range groups {
		if view.Forbidden(g.Name) != nil {
			return []Finding{forbidden(a, view, g)}, nil
		}
		scalers, _, err := c.routes(ctx, view, g)
		if err != nil {
			return nil, err
		} else if len(scalers) > 0 {
			other = scalers[0]
		}
	}

	problem := fmt.Sprintf("%s targets Scaler %q, which no role provides.", a, name)
	fix := "Register a ScalingRole with autoscaling Allowed for the workload of that name, or correct " + targetField + ".name."
	switch {
	case other != nil:
		fix = retarget(other)
	case c.Resolver.ScalersOff:
		fix = "Scalers are switched off: point it at the workload, as kubectl plimsoll adopt --revert does."
	case slices.ContainsFunc(meant, c.awaitsRole):
		return nil, nil
	case len(meant) == 0 && c.mayBeCovered(a.Namespace, name):
		problem = fmt.Sprintf("%s targets Scaler %q, and there is no workload of that name yet. It waits for its workload.", a, name)
		fix = "If none is on its way, correct " + targetField + ".name."
	case len(meant) == 0 && c.Templates == nil:
		problem += " If a template will cover its workload, it only waits for that workload."
	}
	return notFound(a, problem, fix), nil
}

func (c Checker) templatesIn(namespace string) []*plimsoll.ScalingRoleTemplate {
	if c.Templates == nil {
		return nil
	}
	return c.Templates(namespace)
}

// awaitsRole reports whether a template is about to generate a role for a workload.
func (c Checker) awaitsRole(w *workloads.Workload) bool {
	return slices.ContainsFunc(c.templatesIn(w.Namespace), func(t *plimsoll.ScalingRoleTemplate) bool {
		role, free := templates.InstanceOf(t, w).Find(c.Inventory)
		return role == nil && free != "" && inventory.Select(t.Spec.Role.Workloads).Matches(w) && templates.MayMatch(t, w)
	})
}

// mayBeCovered reports whether a role or template could give a Scaler to a workload of some name.
// Its labels are not known before it exists, so any selector could.
func (c Checker) mayBeCovered(namespace, name string) bool {
	could := func(spec *plimsoll.ScalingRoleSpec) bool {
		return (spec.Workloads.Name == "" || spec.Workloads.Name == name || spec.Workloads.Counts != nil) &&
			(spec.Autoscaling == plimsoll.AutoscalingAllowed || len(spec.GroupRules) > 0)
	}
	return slices.ContainsFunc(c.Inventory.Roles(namespace), func(r *plimsoll.ScalingRole) bool { return could(&r.Spec) }) ||
		slices.ContainsFunc(c.templatesIn(namespace), func(t *plimsoll.ScalingRoleTemplate) bool { return could(&t.Spec.Role) })
}

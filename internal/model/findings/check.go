package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const targetField = "spec.scaleTargetRef"

// Finding is a finding with what its readers need besides the API's fields.
type Finding struct {
	plimsoll.Finding
	// Field is the path of what to change, and Fix the end of the message, which says how.
	Field, Fix string
	// Autoscalers are all that it is about. There are several if they compete, and none for a rollout.
	Autoscalers []*Autoscaler
	// Roles are the roles that it concerns.
	Roles []*bounds.Role
}

// Checker checks the autoscalers of one namespace.
type Checker struct {
	Resolver  *bounds.Resolver
	Inventory *inventory.Inventory
	Index     *Index
	// Templates lists the templates that may make roles in a namespace. It is nil if they are not known.
	Templates func(namespace string) []*plimsoll.ScalingRoleTemplate
}

// Scaler returns the Scaler of a name, or nil.
func (c Checker) Scaler(ctx context.Context, namespace, name string) (*bounds.Scaler, error) {
	return c.Resolver.Provided(ctx, namespace, name, c.Inventory.Holding(namespace, name), c.Inventory.Record(namespace, name))
}

// routes lists the Scalers through which a group is scaled, and the autoscalers that reach
// it through them or directly.
func (c Checker) routes(ctx context.Context, view *bounds.View, g *workloads.Group) (scalers []*bounds.Scaler, reaching []*Autoscaler, err error) {
	names := []string{g.Name}
	for _, role := range view.RolesOf(g.Name) {
		if role.Object.Spec.ScalerMode == plimsoll.ScalerModePerRole && role.Name != g.Name {
			names = append(names, role.Name)
		}
	}
	for _, target := range GroupTargets(g) {
		reaching = append(reaching, slices.DeleteFunc(c.Index.Targeting(target), func(a *Autoscaler) bool { return !a.Ref.spells(g) })...)
	}
	for _, name := range names {
		scaler, err := c.Scaler(ctx, g.Holder.Namespace, name)
		if err != nil {
			return nil, nil, err
		}
		if scaler != nil && slices.ContainsFunc(scaler.Groups, g.Same) {
			scalers, reaching = append(scalers, scaler), append(reaching, c.Index.Targeting(ScalerTarget(g.Holder.Namespace, name))...)
		}
	}
	return scalers, reaching, nil
}

// Reaching lists the autoscalers that reach a group by any route, by kind and name.
func (c Checker) Reaching(ctx context.Context, view *bounds.View, g *workloads.Group) ([]*Autoscaler, error) {
	_, reaching, err := c.routes(ctx, view, g)
	slices.SortFunc(reaching, byName)
	return reaching, err
}

// ForRole lists the findings that concern a role.
func (c Checker) ForRole(ctx context.Context, role *bounds.Role, view *bounds.View) (found []Finding, err error) {
	suspects := c.Index.Targeting(ScalerTarget(role.Object.Namespace, role.Name))
	for _, g := range role.Members {
		reaching, err := c.Reaching(ctx, view, g)
		if err != nil {
			return nil, err
		}
		suspects = slices.Concat(suspects, reaching, c.Index.Targeting(ScalerTarget(g.Holder.Namespace, g.Name)))
	}
	slices.SortFunc(suspects, byName)
	for _, a := range slices.CompactFunc(suspects, (*Autoscaler).is) {
		all, err := c.Check(ctx, a)
		if err != nil {
			return nil, err
		}
		for _, f := range all {
			// Competitors share one finding, which is filed under the first.
			if slices.Contains(f.Roles, role) && f.Autoscalers[0] == a {
				found = append(found, f)
			}
		}
	}
	return append(found, Surges(role)...), nil
}

// Check lists the findings about one autoscaler, which need not be in the index.
func (c Checker) Check(ctx context.Context, a *Autoscaler) ([]Finding, error) {
	switch {
	case c.Index.delegated(a):
		return nil, nil
	case a.Misaddressed:
		return c.misaddressed(ctx, a)
	case a.Target.IsScaler():
		return c.checkOnScaler(ctx, a)
	}
	for _, w := range c.Inventory.Named(a.Namespace, a.Target.Name) {
		if WorkloadTarget(w) == a.Target && a.Ref.is(w.Kind.Kind) {
			return c.checkOnWorkload(ctx, a, w)
		}
	}
	return nil, nil
}

func (c Checker) checkOnWorkload(ctx context.Context, a *Autoscaler, target *workloads.Workload) (found []Finding, err error) {
	view, err := c.Resolver.ViewOf(ctx, target)
	if err != nil {
		return nil, err
	}
	// If the workload is both a group and runs one, the count that its operator obeys matters more.
	g, running, err := c.Resolver.ViewOfRunner(ctx, target)
	if err != nil {
		return nil, err
	}
	view, running = view.OverAutoscalers(), running.OverAutoscalers()
	own := view.GroupsIn(target)
	if i := slices.IndexFunc(own, func(g *workloads.Group) bool { return slices.Contains(GroupTargets(g), a.Target) }); g == nil && i >= 0 {
		g = own[i]
	} else {
		view = running
	}
	if g == nil || view.Group(g.Name) == nil {
		return nil, nil
	}
	scalers, _, err := c.routes(ctx, view, g)
	if err != nil {
		return nil, err
	}
	if view.Forbidden(g.Name) != nil {
		found = append(found, forbidden(a, view, g))
	} else {
		redirection, err := c.Redirect(ctx, a)
		if err != nil {
			return nil, err
		} else if len(scalers) > 0 && !redirection.expected() {
			found = append(found, newFinding(plimsoll.FindingBypassesScaler, a, view, []*workloads.Group{g}, targetField,
				fmt.Sprintf("%s targets %s %s and so bypasses its Scaler.", a, target.Kind.Kind, target.Name), retarget(scalers[0])))
		}
		found = slices.Concat(found, c.outsideBounds(a, view, g), oneWay(a, view, g), asksOnce(a, view, g.Name, g))
	}
	rivals, err := c.competing(ctx, a, view, g)
	return append(found, rivals...), err
}

func (c Checker) checkOnScaler(ctx context.Context, a *Autoscaler) ([]Finding, error) {
	scaler, err := c.Scaler(ctx, a.Namespace, a.Target.Name)
	if err != nil {
		return nil, err
	} else if scaler == nil {
		return c.missing(ctx, a)
	}
	view := scaler.OverAutoscalers()
	rivals, err := c.competing(ctx, a, view, scaler.Groups...)
	return slices.Concat(c.outsideBounds(a, view, scaler.Groups...), oneWay(a, view, scaler.Groups...), asksOnce(a, view, scaler.Name, scaler.Groups...), rivals), err
}

func (c Checker) competing(ctx context.Context, a *Autoscaler, view *bounds.View, groups ...*workloads.Group) (found []Finding, err error) {
	for _, g := range groups {
		rivals, err := c.Reaching(ctx, view, g)
		if err != nil {
			return nil, err
		}
		rivals = append(slices.DeleteFunc(rivals, func(rival *Autoscaler) bool { return a.is(rival) || a.takesOver(rival) }), a)
		slices.SortFunc(rivals, byName)
		if len(rivals) == 1 || slices.ContainsFunc(found, func(f Finding) bool { return slices.Equal(f.Autoscalers, rivals) }) {
			continue
		}
		f := newFinding(plimsoll.FindingCompetingAutoscalers, rivals[0], view, []*workloads.Group{g}, targetField,
			rivalry(rivals, cmp.Or(g.RunBy.Kind.Kind, g.Holder.Kind.Kind)+" "+g.Name),
			"Keep one, and move the others' metrics into it.")
		f.Autoscalers = rivals
		found = append(found, f)
	}
	return found, nil
}

// rivalry says what several autoscalers of one workload do to each other. A paused ScaledObject has
// no HPA, and so stops no other.
func rivalry(rivals []*Autoscaler, workload string) string {
	var active, paused []string
	for _, rival := range rivals {
		if rival.paused {
			paused = append(paused, rival.String())
		} else {
			active = append(active, rival.String())
		}
	}
	resumed := strings.Join(paused, " and ") + " is resumed"
	if len(paused) > 1 {
		resumed = strings.Join(paused, " and ") + " are resumed"
	}
	if len(active) < 2 {
		return fmt.Sprintf("%s would compete for %s once %s.", strings.Join(append(active, paused...), " and "), workload, resumed)
	}
	problem := fmt.Sprintf("%s compete for %s, which stops all of them.", strings.Join(active, " and "), workload)
	if len(paused) > 0 {
		problem += " More would compete once " + resumed + "."
	}
	return problem
}

func forbidden(a *Autoscaler, view *bounds.View, g *workloads.Group) Finding {
	rule := view.Forbidden(g.Name)
	return newFinding(plimsoll.FindingTargetsForbiddenRole, a, view, []*workloads.Group{g}, targetField,
		fmt.Sprintf("%s targets %s, but %s. %s", a, a.Target.Name, rule, rule.Explanation), "Delete the "+a.Kind+".")
}

// outsideBounds goes by the declared range, not by today's, so that a finding does not come
// and go as sibling groups scale.
func (c Checker) outsideBounds(a *Autoscaler, view *bounds.View, groups ...*workloads.Group) (found []Finding) {
	r := c.Resolver.RangeOf(view, workloads.Names(groups)...)
	for _, count := range a.Counts {
		nearest, cause := r.Floor, r.FloorCause
		if count.Value > r.Limit {
			nearest, cause = r.Limit, r.LimitCause
		} else if count.Value >= r.Floor || count.Value < 0 {
			continue
		}
		value, fix := fmt.Sprint(count.Value), fmt.Sprintf("Set %s to %d.", count.Field, nearest)
		if count.Defaulted {
			value += " by default"
		}
		if count.Field == idleField {
			// It must stay below the minimum, and KEDA supports no idle count but 0.
			fix = fmt.Sprintf("Remove %s: the nearest count that would be granted is %d.", count.Field, nearest)
		}
		found = append(found, newFinding(plimsoll.FindingRangeOutsideBounds, a, view, groups, count.Field,
			fmt.Sprintf("%s of %s is %s, which would be refused: %s.", count.Field, a, value, cause), fix))
	}
	return found
}

// oneWay finds an autoscaler that could raise a count, and could never lower it again.
func oneWay(a *Autoscaler, view *bounds.View, groups ...*workloads.Group) []Finding {
	fixed := !slices.ContainsFunc(a.Counts, func(c Count) bool { return c.Value != a.Counts[0].Value })
	var blocking *bounds.Role
	for _, g := range groups {
		roles := view.RolesOf(g.Name)
		i := slices.IndexFunc(roles, func(r *bounds.Role) bool { return r.Down.Never || r.Down.OnlyConfirmed })
		if i < 0 || fixed {
			return nil
		}
		blocking = roles[i]
	}
	return []Finding{newFinding(plimsoll.FindingCannotScaleDown, a, view, groups, targetField,
		fmt.Sprintf("%s can never lower the count, because role %s has scaleDown.allow: %s. Every peak would stay.", a, blocking.Name, blocking.Object.Spec.ScaleDown.Allow),
		"Delete the "+a.Kind+", or let the role come down under maxStep, whenSettled or leaveWhen.")}
}

// asksOnce finds a ScaledObject that asks for a count and then gives up, which step rules may cut short. name is what kubectl plimsoll scale takes.
func asksOnce(a *Autoscaler, view *bounds.View, name string, groups ...*workloads.Group) (found []Finding) {
	var current int64
	for _, g := range groups {
		current += int64(g.Replicas)
	}
	roles := view.RolesOf(workloads.Names(groups)...)
	down := slices.IndexFunc(roles, func(r *bounds.Role) bool { return r.Down.Paces() })
	up := slices.IndexFunc(roles, func(r *bounds.Role) bool { return r.Up.Paces() })
	finish := fmt.Sprintf("kubectl plimsoll scale -n %s %s --replicas", a.Namespace, name)
	if pinned := a.pinned; pinned != nil && (int64(*pinned) < current && down >= 0 || int64(*pinned) > current && up >= 0) {
		found = append(found, newFinding(plimsoll.FindingAsksOnce, a, view, groups, pausedField,
			fmt.Sprintf("%s is paused at %d replicas, but the count is %d. KEDA asks for that only as it pauses, and step rules may grant only a part of the way.", a, *pinned, current),
			fmt.Sprintf("To finish: %s=%d", finish, *pinned)))
	}
	if a.restores && max(down, up) >= 0 {
		found = append(found, newFinding(plimsoll.FindingAsksOnce, a, view, groups, "spec.advanced.restoreToOriginalReplicaCount",
			fmt.Sprintf("When %s is deleted, KEDA asks once for its status.originalReplicaCount, and the step rules of role %s may grant only a part of the way.", a, roles[max(down, up)].Name),
			"Remove spec.advanced.restoreToOriginalReplicaCount, and finish after the deletion with: "+finish+"=COUNT"))
	}
	return found
}

func retarget(scaler *bounds.Scaler) string {
	return fmt.Sprintf("Set %s to {apiVersion: %s, kind: Scaler, name: %s}.", targetField, autoscaling.GroupVersion, scaler.Name)
}

func newFinding(t plimsoll.FindingType, a *Autoscaler, view *bounds.View, groups []*workloads.Group, field, problem, fix string) Finding {
	f := Finding{
		Finding: plimsoll.Finding{Type: t, Autoscaler: plimsoll.AutoscalerReference{Kind: a.Kind, Name: a.Name}, Message: text.Line(problem + " " + fix)},
		Field:   field, Fix: fix, Autoscalers: []*Autoscaler{a}, Roles: view.RolesOf(workloads.Names(groups)...),
	}
	if len(groups) == 1 {
		f.Workload = groups[0].Name
	}
	return f
}

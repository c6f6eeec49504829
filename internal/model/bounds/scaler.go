package bounds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Scaler is a Scaler as the roles call for it.
type Scaler struct {
	*View
	Name string
	// PerRole is the role that the Scaler stands for. It is nil for the Scaler of one group.
	PerRole *Role
	// Groups is never empty, and all of them are Allowed.
	Groups []*workloads.Group
}

// groupScaler returns the Scaler that the named group of an object has to itself, or nil.
func (r *Resolver) groupScaler(ctx context.Context, w *workloads.Workload, name string) (*Scaler, error) {
	view, err := r.ViewOf(ctx, w)
	if err != nil || r.ScalersOff || view.Forbidden(name) != nil {
		return nil, err
	}
	for _, role := range view.OverAutoscalers().RolesOf(name) {
		if g := role.Group(name); role.Object.Spec.ScalerMode != plimsoll.ScalerModePerRole && g.Scalable() && g.Holder.Key() == w.Key() {
			return &Scaler{View: view, Name: name, Groups: []*workloads.Group{g}}, nil
		}
	}
	return nil, nil
}

// roleScaler returns the Scaler of a PerRole role, or nil.
func (r *Resolver) roleScaler(ctx context.Context, namespace, name string) (*Scaler, error) {
	object, err := r.Source.Role(ctx, namespace, name)
	if object == nil || r.ScalersOff || object.Spec.ScalerMode != plimsoll.ScalerModePerRole {
		return nil, err
	}
	role, view, err := r.ViewOfRole(ctx, object)
	if err != nil || len(view.Scalable(role)) == 0 {
		return nil, err
	}
	return &Scaler{View: view, Name: role.Name, PerRole: role, Groups: view.Scalable(role)}, nil
}

// Scaler returns what a record stands for, or nil if the roles no longer call for it.
func (r *Resolver) Scaler(ctx context.Context, record *records.ScalerRecord) (scaler *Scaler, err error) {
	if record.PerRole {
		scaler, err = r.roleScaler(ctx, record.Namespace, record.Name)
	} else {
		var w *workloads.Workload
		key := workloads.Key{Kind: record.WorkloadKind(), Namespace: record.Namespace, Name: record.TargetRefs[0].Name}
		if w, err = r.Source.Workload(ctx, key); w != nil {
			scaler, err = r.groupScaler(ctx, w, record.Name)
		}
	}
	if scaler == nil || !scaler.Holds(record) {
		return nil, err
	}
	return scaler, nil
}

// Provided returns the Scaler that has a name, or nil, given the objects that may hold such a
// group and its record, if any. Of several that want the name, the one that has it keeps it.
func (r *Resolver) Provided(
	ctx context.Context, namespace, name string, named []*workloads.Workload, record *records.ScalerRecord,
) (*Scaler, error) {
	var wanting []*Scaler
	for _, w := range named {
		scaler, err := r.groupScaler(ctx, w, name)
		if err != nil {
			return nil, err
		}
		wanting = append(wanting, scaler)
	}
	scaler, err := r.roleScaler(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	wanting = append(wanting, scaler)
	if i := slices.IndexFunc(wanting, func(s *Scaler) bool { return s != nil && record != nil && s.Holds(record) }); i >= 0 {
		return wanting[i], nil
	}
	return cmp.Or(wanting...), nil
}

// Scalers lists the Scalers that one role calls for.
func (v *View) Scalers(role *Role) (scalers []*Scaler) {
	if v.ScalersOff {
		return nil
	}
	allowed := v.Scalable(role)
	if role.Object.Spec.ScalerMode == plimsoll.ScalerModePerRole && len(allowed) > 0 {
		return []*Scaler{{View: v, Name: role.Name, PerRole: role, Groups: allowed}}
	}
	for _, g := range allowed {
		scalers = append(scalers, &Scaler{View: v, Name: g.Name, Groups: []*workloads.Group{g}})
	}
	return scalers
}

// Holds reports whether a record is this Scaler's. A Scaler is never pointed at another
// kind, and that of one group goes with its workload.
func (s *Scaler) Holds(record *records.ScalerRecord) bool {
	return record.PerRole == (s.PerRole != nil) && record.WorkloadKind() == s.Groups[0].Holder.Kind.GroupKind() &&
		(record.PerRole || record.TargetRefs[0].UID == s.Groups[0].Holder.UID)
}

// LosesTo reports whether the Scaler that has this one's name, if any, is another.
func (s *Scaler) LosesTo(holder *Scaler) bool {
	return holder != nil && (holder.PerRole != s.PerRole || s.PerRole == nil && !holder.Groups[0].Same(s.Groups[0]))
}

// Counts adds up the groups' desired and observed counts.
func (s *Scaler) Counts() (desired, observed int32) {
	var d, o int64
	for _, g := range s.Groups {
		d, o = d+int64(g.Replicas), o+int64(runnerOf(g).Observed)
	}
	return int32(min(d, constraints.Unlimited)), int32(min(o, constraints.Unlimited))
}

// Ask is a request to a Scaler.
type Ask struct {
	Replicas   int32
	User       string
	Autoscaler bool
	// Confirming is as in constraints.Request. It is for a Scaler of one group.
	Confirming bool
	// Moved says how far the same request has moved each group already, before it had to look again.
	Moved map[string]int32
}

// Answer gathers what a request needs, and plans it.
func (s *Scaler) Answer(ctx context.Context, ask Ask) (planner.Plan, error) {
	return WithPods(ctx, s.View, func() (planner.Plan, bool) {
		var own string
		if holders := workloads.Holders(s.Groups); len(holders) == 1 {
			own = holders[0].Name
		}
		plan := s.Plan(s.ReservedState(own), ask)
		return plan, plan.NeedsPods
	})
}

// Plan answers a request in a state of the Scaler's view, with no I/O.
func (s *Scaler) Plan(state constraints.State, ask Ask) planner.Plan {
	if len(s.Groups) > 1 {
		return planner.Make(state, planner.Goal{
			Aim: planner.AimTotal, Role: s.PerRole.Name, Groups: workloads.Names(s.Groups), Ranks: s.PerRole.Ranks,
			Total: ask.Replicas, User: ask.User, Autoscaler: ask.Autoscaler, Moved: ask.Moved,
		})
	}
	g := s.Groups[0]
	plan := planner.Plan{Decision: state.Answer(constraints.Request{Group: g.Name, Replicas: ask.Replicas, User: ask.User, Autoscaler: ask.Autoscaler, Confirming: ask.Confirming})}
	if plan.Granted != g.Replicas {
		plan.Steps = []planner.Step{{Group: g.Name, Replicas: plan.Granted}}
	}
	if plan.Confirmed {
		plan.ConfirmedGroups = []string{g.Name}
	}
	return plan
}

// Denies reports whether a decision must be a 403 and not a clamp. A 200 that grants 0 to a
// request for more would switch a scale-to-zero HPA off for good.
func Denies(d constraints.Decision) bool { return d.Requested > 0 && d.Granted == 0 }

// RefusalCause is the type of the cause in a 403 that carries a refusal. Its message is the refusal's reason.
const RefusalCause metav1.CauseType = "ScaleRefused"

// Refusal marks a 403 as the refusal of a count, so that a client can tell it from one by RBAC.
func Refusal(details metav1.StatusDetails, d constraints.Decision) *metav1.StatusDetails {
	details.Causes = []metav1.StatusCause{{Type: RefusalCause, Message: string(d.Cause.Reason)}}
	return &details
}

// Selector is what the groups' pod selectors have in common. It is an error, and no
// selector, if that is nothing or takes in the pods of a Forbidden group.
func (s *Scaler) Selector() (string, error) {
	if s.PerRole == nil {
		return runnerOf(s.Groups[0]).Selector, nil
	}
	var common labels.Requirements
	// A count that nothing runs yet has no pods to select.
	running := slices.DeleteFunc(slices.Clone(s.Groups), func(g *workloads.Group) bool { return g.Runner == nil })
	if len(running) == 0 {
		return "", nil
	}
	for i, g := range running {
		own, err := labels.ParseToRequirements(g.Runner.Selector)
		if err != nil {
			return "", fmt.Errorf("the pod selector of %s: %w", g.Name, err)
		}
		if i == 0 {
			common = own
		}
		common = slices.DeleteFunc(common, func(r labels.Requirement) bool { return !slices.ContainsFunc(own, r.Equal) })
	}
	if len(common) == 0 {
		return "", fmt.Errorf("the pod selectors of %s have nothing in common; use scalerMode PerGroup", strings.Join(workloads.Names(s.Groups), ", "))
	}
	selector := labels.NewSelector().Add(common...)
	for _, g := range s.PerRole.Members {
		if s.Forbidden(g.Name) != nil && g.Runner != nil && selector.Matches(podLabels(g.Runner)) {
			return "", fmt.Errorf("the common pod selector %q takes in the Forbidden group %s; use scalerMode PerGroup", selector, g.Name)
		}
	}
	return selector.String(), nil
}

// runnerOf stands in for a workload that does not exist with one that has no pods.
func runnerOf(g *workloads.Group) *workloads.Workload { return cmp.Or(g.Runner, &workloads.Workload{}) }

// podLabels is what a workload's template and selector tell of its pods' labels.
func podLabels(w *workloads.Workload) labels.Set {
	object, _ := w.Object()
	templated, _, _ := unstructured.NestedStringMap(object, "spec", "template", "metadata", "labels")
	selected, _ := labels.ConvertSelectorToLabelsMap(w.Selector)
	return labels.Merge(templated, selected)
}

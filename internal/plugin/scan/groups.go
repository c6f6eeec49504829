package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// group returns the report's line for a group, which it adds if need be.
func (s *scanner) group(g *workloads.Group, autoscalers []*findings.Autoscaler) *Group {
	key := count{g.Holder.Key(), g.Field()}
	if line := s.groups[key]; line != nil {
		return line
	}
	line := &Group{Namespace: g.Holder.Namespace, Kind: g.Holder.Kind.Kind, Name: g.Holder.Name, State: Unprotected}
	if g.Entry != nil {
		line.Field, line.RunBy = g.Field(), g.RunBy.Name
	}
	if s.evaluation.HasCount(g) {
		line.Replicas = new(g.Replicas)
	}
	for _, a := range autoscalers {
		line.Autoscalers = append(line.Autoscalers, plimsoll.AutoscalerReference{Kind: a.Kind, Name: a.Name})
	}
	s.groups[key] = line
	s.seen.Insert(key.holder, g.RunBy)
	return line
}

// addRole adds the groups of a role, which may be one that the catalogue would generate.
func (s *scanner) addRole(ctx context.Context, object *plimsoll.ScalingRole) error {
	checker := s.evaluation.In(object.Namespace)
	role, view, err := checker.Resolver.ViewOfRole(ctx, object)
	if err != nil {
		return err
	}
	entry, assumed := s.entries[s.evaluation.Generator(object)]
	for _, g := range role.Members {
		autoscalers, err := checker.Reaching(ctx, view, g)
		if err != nil {
			return err
		}
		line := s.group(g, autoscalers)
		state, note := Recognised, ""
		switch {
		case role.InDoubt(g.Name):
			state, note = Unknown, fmt.Sprintf("%s of %s gave no result", bounds.MatchField, cmp.Or(entry, "role "+role.Name))
		case assumed:
			product := s.Values.Products[entry]
			if view.Forbidden(g.Name) == nil && slices.ContainsFunc(autoscalers, func(a *findings.Autoscaler) bool { return !a.Target.IsScaler() }) {
				product.DirectAutoscalers = plimsoll.DirectAutoscalersRedirect
			}
			s.Values.Products[entry] = product
			if !slices.Contains(line.Products, entry) {
				line.Products = append(line.Products, entry)
			}
		default:
			state, note = s.protection(role)
			line.Roles = append(line.Roles, role.Name)
		}
		if slices.Index(States, state) < slices.Index(States, line.State) {
			line.State, line.Note = state, note
		}
	}
	return nil
}

// protection says what a role does for its groups.
func (s *scanner) protection(role *bounds.Role) (state State, note string) {
	guarded := meta.FindStatusCondition(role.Object.Status.Conditions, plimsoll.ConditionGuarded)
	switch {
	case role.Audit:
		return Audited, ""
	case guarded == nil && s.Plimsoll == Installed:
		return Unknown, "Plimsoll has not seen role " + role.Name + " yet"
	case guarded != nil && guarded.Status == metav1.ConditionUnknown:
		return Unknown, text.Line(guarded.Message)
	case guarded != nil && guarded.Status != metav1.ConditionTrue:
		return Unguarded, text.Line(guarded.Message)
	case role.Object.Spec.DirectWrites == plimsoll.DirectWritesWarn:
		return Unguarded, "role " + role.Name + " has directWrites: Warn"
	}
	return Protected, ""
}

// addTheRest adds the StatefulSets that are in no role.
func (s *scanner) addTheRest() {
	all := inventory.Selection{Kind: workloads.StatefulSet.GroupKind(), Selector: labels.Everything()}
	for _, namespace := range s.snapshot.Inventory.Namespaces() {
		for _, w := range s.snapshot.Inventory.Selected(namespace, all) {
			if s.seen.Has(w.Key()) {
				continue
			}
			index := &s.snapshot.Index
			autoscalers := append(index.Targeting(findings.WorkloadTarget(w)), index.Targeting(findings.ScalerTarget(namespace, w.Name))...)
			line, owner := s.group(workloads.Whole(w), autoscalers), ownerOf(w)
			if w.Owner() != nil {
				line.Note = fmt.Sprintf("%s %s owns it", owner.Kind.Kind, owner.Name)
			}
			switch {
			case s.unreadKinds.Has(roleKind.GroupKind()):
				line.State, line.Note = Unknown, "you may not list ScalingRoles"
			case s.unreadKinds.Has(owner.Kind):
				line.State, line.Note = Unknown, line.Note+", and you may not list that kind"
			case w.Owner() != nil && s.seen.Has(owner):
				// A role on the StatefulSet would get in the way of an operator that scales it safely.
				line.Note += ", and is covered only in part"
			case w.Name == "":
				line.Note = "a role cannot name it, since its name is generated"
			default:
				s.StarterRoles = append(s.StarterRoles, s.starter(w, autoscalers))
			}
		}
	}
}

// ownerOf is the key of a workload's controller owner. It is zero if there is none.
func ownerOf(w *workloads.Workload) workloads.Key {
	if w.Owner() == nil {
		return workloads.Key{}
	}
	return workloads.Key{Kind: w.OwnerKind().GroupKind(), Namespace: w.Namespace, Name: w.Owner().Name}
}

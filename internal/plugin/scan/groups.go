package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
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
		if !object.Spec.Workloads.Fallback {
			s.known.Insert(g.Holder.Key(), g.RunBy)
		}
		state, note := Recognised, ""
		switch {
		case role.InDoubt(g.Name):
			state, note = Unknown, fmt.Sprintf("%s of %s gave no result", bounds.MatchField, cmp.Or(entry, "role "+role.Name))
		case assumed:
			direct := slices.ContainsFunc(autoscalers, func(a *findings.Autoscaler) bool { return !a.Target.IsScaler() })
			s.propose(entry, direct && slices.ContainsFunc(view.Scalable(role), g.Same))
			if !slices.Contains(line.Products, entry) {
				line.Products = append(line.Products, entry)
			}
		default:
			state, note = s.protection(role)
			line.Roles = append(line.Roles, role.Name)
		}
		// An unforced server-side apply meets Kubernetes' own conflict before the guard could clamp it.
		if note == "" && role.Down.ViaScale && len(autoscalers) > 0 && s.evaluation.HasCount(g) {
			note = "remove replicas from its manifest, if it is there"
		}
		line.improve(state, note)
	}
	return nil
}

// addHeldUntilThen adds what a general entry's role holds now. The scan takes every product's entry to be on,
// so there the role has already left those groups to the product's.
func (s *scanner) addHeldUntilThen(ctx context.Context, object *plimsoll.ScalingRole) error {
	if !object.Spec.Workloads.Fallback {
		return nil
	}
	role, _, err := s.evaluation.In(object.Namespace).Resolver.ViewOfRole(ctx, object)
	if err != nil {
		return err
	}
	kind := schema.FromAPIVersionAndKind(object.Spec.Workloads.APIVersion, object.Spec.Workloads.Kind).GroupKind()
	for _, g := range object.Status.Groups {
		line := s.groups[count{workloads.Key{Kind: kind, Namespace: object.Namespace, Name: g.Name}, "spec.replicas"}]
		if line != nil && len(line.Products) > 0 && !slices.Contains(line.Roles, role.Name) {
			line.Roles = append(line.Roles, role.Name)
			line.improve(s.protection(role))
		}
	}
	return nil
}

// improve gives the line a state, unless it has a better one.
func (g *Group) improve(state State, note string) {
	if slices.Index(States, state) < slices.Index(States, g.State) {
		g.State, g.Note = state, note
	}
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

// addTheRest adds what is in no role and worth a line, and the starter roles.
func (s *scanner) addTheRest() {
	for _, namespace := range s.snapshot.Inventory.Namespaces() {
		for _, w := range s.snapshot.Inventory.All(namespace) {
			index, kind := &s.snapshot.Index, w.Kind.GroupKind()
			autoscalers := append(index.Targeting(findings.WorkloadTarget(w)), index.Targeting(findings.ScalerTarget(namespace, w.Name))...)
			_, ignored := w.Labels[plimsoll.IgnoreLabel]
			stateful := kind == workloads.StatefulSet.GroupKind() || s.scalable.Has(kind)
			if s.known.Has(w.Key()) || w.DeletionTimestamp != nil || !stateful && !ignored && len(autoscalers) == 0 {
				continue
			}
			state, note, startable := s.unprotected(w, ignored)
			if !s.seen.Has(w.Key()) {
				line := s.group(workloads.Whole(w), autoscalers)
				if line.State, line.Note = state, note; w.Kind.ReplicasPath == nil {
					line.Replicas = nil
				}
			}
			if stateful && startable {
				s.StarterRoles = append(s.StarterRoles, s.starter(w, autoscalers))
			}
		}
	}
}

// unprotected says why a workload is in no role, and what would protect it. startable is set if a starter role would.
func (s *scanner) unprotected(w *workloads.Workload, ignored bool) (state State, note string, startable bool) {
	owner := ownerOf(w)
	owned := fmt.Sprintf("%s %s owns it", owner.Kind.Kind, owner.Name)
	switch {
	case s.unreadKinds.Has(roleKind.GroupKind()):
		return Unknown, "you may not list ScalingRoles", false
	case ignored:
		return Ignored, "it has the label " + plimsoll.IgnoreLabel, false
	case s.unreadKinds.Has(owner.Kind):
		return Unknown, owned + ", and you may not list that kind", false
	case w.Owner() != nil && s.seen.Has(owner):
		// A role on the StatefulSet would get in the way of an operator that scales it safely.
		return Unprotected, owned + ", and is covered only in part", false
	case w.Name == "":
		return Unprotected, "a role cannot name it, since its name is generated", false
	case w.Namespace == metav1.NamespaceSystem || w.Namespace == lint.DefaultOwnNamespace:
		return Unprotected, "the guard leaves its namespace out", false
	case w.Owner() != nil:
		return Unprotected, owned + "; a role on the count in that would protect it", true
	case s.scalable.Has(w.Kind.GroupKind()):
		return Unprotected, "a role would protect it; " + discover.HowToList(w.Kind, "Workload"), true
	}
	return Unprotected, "no entry covers it, and --starter-roles prints a role that would", true
}

// ownerOf is the key of a workload's controller owner. It is zero if there is none.
func ownerOf(w *workloads.Workload) workloads.Key {
	if w.Owner() == nil {
		return workloads.Key{}
	}
	return workloads.Key{Kind: w.OwnerKind().GroupKind(), Namespace: w.Namespace, Name: w.Owner().Name}
}

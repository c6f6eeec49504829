package templates

// This file says where a template makes roles.

import (
	"cmp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Namespace is what a template needs to know of a namespace.
type Namespace struct {
	Name   string
	Labels map[string]string
	// Own is set for the namespace in which Plimsoll runs.
	Own         bool
	Terminating bool
}

// NamespaceOf describes a namespace, given its object. One that has none counts as being deleted.
func NamespaceOf(name string, object *corev1.Namespace, own string) Namespace {
	if object == nil {
		return Namespace{Name: name, Own: name == own, Terminating: true}
	}
	return Namespace{Name: name, Labels: object.Labels, Own: name == own, Terminating: object.DeletionTimestamp != nil}
}

// in reports whether a selector takes the namespace in. nil takes all.
func (n Namespace) in(selector *metav1.LabelSelector) bool {
	if selector == nil {
		return true
	}
	parsed, err := workloads.ParseSelector(selector)
	return err == nil && parsed.Matches(labels.Set(n.Labels))
}

// Covers reports whether a template keeps its roles in a namespace.
func Covers(t *plimsoll.ScalingRoleTemplate, namespace Namespace) bool {
	return namespace.in(t.Spec.NamespaceSelector)
}

// RoleIn gives a copy of a template's role, with the enforcement that it has in a namespace.
func RoleIn(t *plimsoll.ScalingRoleTemplate, namespace Namespace) plimsoll.ScalingRoleSpec {
	spec := t.Spec.Role.DeepCopy()
	if !namespace.in(t.Spec.EnforceIn) {
		spec.Enforcement = plimsoll.EnforcementAudit
	}
	return *spec
}

// MayCreate reports whether a template may make new roles in a namespace that it covers. A stop
// that reached Plimsoll itself could not be ended, and the cluster's own workloads must be asked for.
func MayCreate(t *plimsoll.ScalingRoleTemplate, namespace Namespace) bool {
	if namespace.Own || namespace.Name != metav1.NamespaceSystem {
		return !namespace.Own
	}
	selector := cmp.Or(t.Spec.NamespaceSelector, &metav1.LabelSelector{})
	return selector.MatchLabels[corev1.LabelMetadataName] == namespace.Name ||
		slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
			return r.Key == corev1.LabelMetadataName && r.Operator == metav1.LabelSelectorOpIn && slices.Contains(r.Values, namespace.Name)
		})
}

// MayMatch reports false if a workload alone shows that a template's match is not true of it. No role is made for such a
// one, so a template that goes by more than labels can have a wide selector.
func MayMatch(t *plimsoll.ScalingRoleTemplate, w *workloads.Workload) bool {
	spec := &t.Spec.Role
	if spec.Workloads.Match == "" {
		return true
	}
	vars := expression.NoVariables(spec)
	// A template's status asks again and again about every workload that has no role.
	vars.Workload, vars.Remember = sync.OnceValues(w.Outline), w
	if expression.NeedsContent(spec) {
		if !w.HasContent() {
			return true
		}
		vars.Workload = sync.OnceValues(w.Object)
	}
	matches, err := expression.Bool(spec.Workloads.Match, expression.ScopeIn(spec, expression.OfMatch), vars)
	return matches || err != nil
}

package catalogue

// This file does what the chart's products.yaml does, and the inverse. A test holds the two together.

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// AnyStateful is the entry for the StatefulSets that no other has.
const AnyStateful = "any-stateful"

// Options are what the chart's value products says of an entry. They go into each of its templates that does not say itself.
type Options struct {
	Enforcement       plimsoll.Enforcement       `json:"enforcement,omitempty"`
	EnforceIn         *metav1.LabelSelector      `json:"enforceIn,omitempty"`
	NamespaceSelector *metav1.LabelSelector      `json:"namespaceSelector,omitempty"`
	ExemptUsers       []string                   `json:"exemptUsers,omitempty"`
	DirectWrites      plimsoll.DirectWrites      `json:"directWrites,omitempty"`
	DirectAutoscalers plimsoll.DirectAutoscalers `json:"directAutoscalers,omitempty"`
	Removal           plimsoll.Removal           `json:"removal,omitempty"`
}

// IsGeneral reports whether the entry knows no product, and takes what the others leave.
func (e Entry) IsGeneral() bool { return e.Templates[0].Spec.Role.Workloads.Fallback }

// Objects returns the entry's templates as the chart renders them. stateful says whether AnyStateful is switched on.
func (e Entry) Objects(o Options, stateful bool) (objects []*plimsoll.ScalingRoleTemplate) {
	for _, t := range e.Templates {
		spec := t.Spec.DeepCopy()
		role, enforcement, removal := &spec.Role, plimsoll.EnforcementAudit, plimsoll.RemovalAllow
		if o.EnforceIn != nil {
			enforcement = plimsoll.EnforcementEnforce
		}
		if stateful && len(e.Kinds) == 0 && !e.IsGeneral() && role.Workloads.Kind == "" {
			removal = plimsoll.RemovalConfirmed
		}
		spec.EnforceIn, spec.NamespaceSelector, role.ExemptUsers, role.Workloads.Ignorable = o.EnforceIn, o.NamespaceSelector, o.ExemptUsers, true
		role.Enforcement, role.DirectAutoscalers = cmp.Or(o.Enforcement, enforcement), o.DirectAutoscalers
		role.DirectWrites = cmp.Or(role.DirectWrites, o.DirectWrites, e.Defaults.DirectWrites, plimsoll.DirectWritesDeny)
		role.Removal = cmp.Or(role.Removal, o.Removal, e.Defaults.Removal, removal)
		objects = append(objects, &plimsoll.ScalingRoleTemplate{
			TypeMeta:   metav1.TypeMeta{APIVersion: plimsoll.GroupVersion.String(), Kind: "ScalingRoleTemplate"},
			ObjectMeta: metav1.ObjectMeta{Name: t.Name, Labels: map[string]string{plimsoll.ProductLabel: e.Name}},
			Spec:       *spec,
		})
	}
	return objects
}

// OptionsOf gives the options with which the chart renders the entry's templates as some installed ones are.
func (e Entry) OptionsOf(installed map[string]*plimsoll.ScalingRoleTemplate, stateful bool) (o Options) {
	for i, t := range e.Templates {
		is := installed[t.Name]
		if is == nil {
			continue
		}
		role := is.Spec.Role
		o.EnforceIn, o.NamespaceSelector, o.ExemptUsers, o.DirectAutoscalers = is.Spec.EnforceIn, is.Spec.NamespaceSelector, role.ExemptUsers, role.DirectAutoscalers
		usual := e.Objects(o, stateful)[i].Spec.Role
		if role.Enforcement != usual.Enforcement {
			o.Enforcement = role.Enforcement
		}
		if role.DirectWrites != usual.DirectWrites {
			o.DirectWrites = role.DirectWrites
		}
		if role.Removal != usual.Removal {
			o.Removal = role.Removal
		}
	}
	return o
}

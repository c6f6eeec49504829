package scan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// starter is a role under Audit. It has no floor, which would be that of the day on which it was written.
func (s *scanner) starter(w *workloads.Workload, autoscalers []*findings.Autoscaler) *plimsoll.ScalingRole {
	role := &plimsoll.ScalingRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: roleKind.GroupVersion().String(), Kind: roleKind.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name},
		Spec: plimsoll.ScalingRoleSpec{
			Workloads: plimsoll.Workloads{Name: w.Name}, Enforcement: plimsoll.EnforcementAudit, Autoscaling: plimsoll.AutoscalingForbidden,
			ScaleDown: &plimsoll.StepRules{Allow: plimsoll.AllowConfirmed}, Removal: plimsoll.RemovalConfirmed,
			Explanation: "A replica that goes may take its data or its vote along.",
		},
	}
	spec := &role.Spec
	if w.Kind != workloads.StatefulSet {
		spec.Workloads.APIVersion, spec.Workloads.Kind = w.Kind.GroupVersion().String(), w.Kind.Kind
	}
	// An operator may replace what it owns.
	if w.Owner() != nil {
		spec.Removal = plimsoll.RemovalAllow
	}
	if len(autoscalers) > 0 {
		spec.Autoscaling, spec.DirectAutoscalers = plimsoll.AutoscalingAllowed, plimsoll.DirectAutoscalersRedirect
		spec.ScaleDown = &plimsoll.StepRules{MaxStep: new(int32(1)), WhenSettled: true}
	}
	// Applying the starter must not replace a role that selects something else.
	for s.snapshot.Inventory.Role(role.Namespace, role.Name) != nil {
		role.Name += ".starter"
	}
	return role
}

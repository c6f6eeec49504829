package bounds

// This file says whose writes a role has no say over.

import (
	"slices"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

func mayMove(spec *plimsoll.ScalingRoleSpec) bool {
	return spec.Stopped || spec.StoppedWhen != "" || spec.Emergency != nil
}

// leavesAutoscalersAlone reports whether a role could refuse no autoscaler's write.
func leavesAutoscalersAlone(spec *plimsoll.ScalingRoleSpec) bool {
	return spec.Autoscaling == plimsoll.AutoscalingExempt && !mayMove(spec) && len(spec.GroupRules) == 0 && spec.Bounds == plimsoll.Bounds{}
}

// OnlyJudgesEdits reports whether a role's one rule is scaleDown.allow: ViaScale.
func OnlyJudgesEdits(spec *plimsoll.ScalingRoleSpec) bool {
	return leavesAutoscalersAlone(spec) && spec.Removal != plimsoll.RemovalConfirmed && spec.ScaleDown != nil && !constraints.Paces(spec)
}

// OverAutoscalers leaves out the roles that exempt autoscalers.
func (v *View) OverAutoscalers() *View {
	narrowed := *v
	narrowed.Roles = slices.DeleteFunc(slices.Clone(v.Roles), func(r *Role) bool { return r.ExemptAutoscalers })
	return &narrowed
}

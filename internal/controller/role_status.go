package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const maxFindings = 100

// observation is all that a role's status is made from.
type observation struct {
	role     *bounds.Role
	view     *bounds.View
	scalers  []wantedScaler
	findings []findings.Finding
	cluster  plimsoll.ClusterSettings
	guarded  metav1.Condition
}

// wantedScaler is a Scaler that the role calls for, beside the Scaler that has its name.
type wantedScaler struct {
	*bounds.Scaler
	named  *bounds.Scaler
	record *records.ScalerRecord
}

// answers reports whether the Scaler exists and knows of the role, which is how a replica
// whose cache is behind comes to read the role.
func (c wantedScaler) answers(role string) bool {
	return c.record != nil && c.Holds(c.record) && slices.Contains(c.record.Roles, role) &&
		slices.EqualFunc(c.record.TargetRefs, c.Groups, func(ref autoscaling.TargetReference, g *workloads.Group) bool { return ref.Name == g.Holder.Name })
}

func (o observation) status() plimsoll.ScalingRoleStatus {
	role := o.role
	status := plimsoll.ScalingRoleStatus{
		ObservedGeneration: role.Object.Generation, Floor: role.Floor(), Limit: bounds.Optional(role.Limit()),
		EmergencyFloor: role.EmergencyFloor, Cluster: o.cluster, RecentRefusals: role.Object.Status.RecentRefusals,
	}
	status.LastScaleDownTime, status.LastScaleUpTime = timeOf(role.Ledger.Stored().LastDown), timeOf(role.Ledger.Stored().LastUp)
	state, scalerOf := o.view.State(), map[string]string{}
	for _, c := range o.scalers {
		if c.answers(role.Name) {
			for _, g := range c.Groups {
				scalerOf[g.Name] = c.Name
			}
		}
	}
	for _, w := range role.Members {
		d := state.Decide(w.Name, w.Replicas)
		group := plimsoll.GroupStatus{
			Name: w.Name, Scaler: scalerOf[w.Name], Autoscaling: plimsoll.AutoscalingAllowed, Replicas: w.Replicas, Floor: d.Floor, Limit: bounds.Optional(d.Limit),
		}
		if o.view.Forbidden(w.Name) != nil {
			group.Autoscaling = plimsoll.AutoscalingForbidden
		} else if role.ExemptAutoscalers {
			group.Autoscaling = plimsoll.AutoscalingExempt
		}
		if w.Entry != nil {
			group.RunBy = w.RunBy.Name
		}
		if role.Ledger.IsSpent(w) {
			group.SpentConfirmation = w.Confirmation().String()
		}
		status.Groups, status.Replicas = append(status.Groups, group), status.Replicas+int64(w.Replicas)
	}
	for _, f := range o.findings[:min(len(o.findings), maxFindings)] {
		status.Findings = append(status.Findings, f.Finding)
	}
	status.Conditions = setConditions(role.Object.Status.Conditions, role.Object.Generation, o.conditions()...)
	return status
}

// timeOf rounds up to what a status can hold, so that an interval never seems to be over too soon.
func timeOf(t metav1.MicroTime) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t.Add(time.Second - 1).Truncate(time.Second)}
}

// setConditions replaces conditions, and keeps the transition times of those that hold on.
func setConditions(stored []metav1.Condition, generation int64, wanted ...metav1.Condition) (conditions []metav1.Condition) {
	for _, c := range wanted {
		c.ObservedGeneration, c.Message = generation, text.Truncate(c.Message, text.MaxCondition)
		if was := meta.FindStatusCondition(stored, c.Type); was != nil && was.Status == c.Status {
			c.LastTransitionTime = was.LastTransitionTime
		}
		meta.SetStatusCondition(&conditions, c)
	}
	return conditions
}

// stalled gives the conditions of an object that cannot become Ready without a change.
func stalled(reason, message string) []metav1.Condition {
	return []metav1.Condition{
		{Type: plimsoll.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message},
		{Type: plimsoll.ConditionStalled, Status: metav1.ConditionTrue, Reason: reason, Message: message},
	}
}

func (o observation) conditions() []metav1.Condition {
	role, conditions := o.role, o.readiness()
	conditions[0].Message = strings.TrimSpace(breakGlass(role) + " " + conditions[0].Message)
	conditions = append(conditions, o.inBounds(), o.guarded)
	add := func(conditionType, reason, format string, args ...any) {
		conditions = append(conditions, metav1.Condition{
			Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: fmt.Sprintf(format, args...),
		})
	}
	if conflict := planner.Conflict(o.view.State()); conflict != "" {
		add(plimsoll.ConditionBoundsConflict, plimsoll.ReasonUnsatisfiable, "No counts satisfy the bounds, since %s. Within a role the limit wins. Between roles the counts stay as near as they can.", conflict)
	}
	if contested := role.Ledger.Contested(); contested != "" {
		add(plimsoll.ConditionContested, plimsoll.ReasonCountPutBack, "Plimsoll is backing off: %s.", contested)
	}
	switch role.Stop {
	case ledger.StopBySpec:
		add(plimsoll.ConditionStopped, plimsoll.ReasonStoppedBySpec, "spec.stopped holds every group at 0.")
	case ledger.StopByOperator:
		add(plimsoll.ConditionStopped, plimsoll.ReasonStoppedByOperator, "spec.stoppedWhen holds, so no group can be woken.")
	}
	if role.Object.Spec.Emergency != nil {
		add(plimsoll.ConditionEmergency, plimsoll.ReasonDeclared, "The temporary floor is %d.", role.EmergencyFloor)
	} else if role.EmergencyFloor > 0 {
		add(plimsoll.ConditionEmergency, plimsoll.ReasonRecovering, "The temporary floor is down to %d, on its way to %d.", role.EmergencyFloor, role.Floor())
	}
	return conditions
}

// obstacle says what keeps a role from becoming Ready without a change. reason is "" if nothing does.
func (o observation) obstacle() (reason, message string) {
	role, spec := o.role, &o.role.Object.Spec
	volumes := correctionAtRisk(role, o.view)
	switch invalid := inventory.Select(spec.Workloads).Err; {
	case invalid != nil:
		return plimsoll.ReasonInvalidSelector, "spec.workloads.selector: " + invalid.Error()
	case errors.As(role.Unavailable, &bounds.PathError{}):
		return plimsoll.ReasonInvalidPath, bounds.PathField + ": " + role.Unavailable.Error()
	case role.Unavailable != nil:
		return plimsoll.ReasonKindUnavailable, "spec.workloads.kind: " + role.Unavailable.Error()
	case o.guarded.Reason == plimsoll.ReasonWrongReplicasPath:
		return o.guarded.Reason, o.guarded.Message
	case len(role.Problems) > 0:
		return plimsoll.ReasonBoundsUnknown, join(role.Problems)
	case role.StopHeld:
		return plimsoll.ReasonWouldDeleteVolumes, "No group is stopped or scaled: " + role.StopUnknown + "."
	case volumes != "":
		return plimsoll.ReasonWouldDeleteVolumes, "The correction waits: " + volumes + "."
	case spec.Workloads.Counts != nil && spec.Workloads.Counts.RunBy == "" && spec.Autoscaling == plimsoll.AutoscalingAllowed:
		return plimsoll.ReasonNoRunBy, "spec.workloads.counts.runBy: a Scaler takes its pods from the workload of the group's name. " +
			"Say whether that is a StatefulSet or a Deployment, or set autoscaling to Forbidden. The bounds hold meanwhile."
	}
	return o.scalerObstacle()
}

func (o observation) scalerObstacle() (reason, message string) {
	for _, g := range o.view.Allowed(o.role) {
		if g.Nameless {
			return plimsoll.ReasonNameTaken, fmt.Sprintf("An earlier role gives the name of %s to another field of %s. Set spec.workloads.counts.name.", g.Field(), g.Holder.Name)
		}
	}
	for _, c := range o.scalers {
		if c.LosesTo(c.named) {
			other := c.named.Groups[0].Holder.Kind.Kind
			if c.named.PerRole != nil {
				other = "PerRole role"
			} else if c.named.Groups[0].Entry != nil {
				other += " count"
			}
			return plimsoll.ReasonNameTaken, fmt.Sprintf("Scaler %s stands for the %s of that name. Rename one of the two.", c.Name, other)
		} else if _, err := c.Selector(); err != nil {
			return plimsoll.ReasonNoCommonSelector, err.Error()
		}
	}
	return "", ""
}

// readiness gives Ready, and then Stalled if that holds.
func (o observation) readiness() []metav1.Condition {
	role := o.role
	if reason, message := o.obstacle(); reason != "" {
		return stalled(reason, message)
	}
	ready := metav1.Condition{Type: plimsoll.ConditionReady, Status: metav1.ConditionTrue, Reason: plimsoll.ReasonEnforced, Message: "The bounds are enforced."}
	switch {
	case len(role.Members) == 0:
		ready.Reason, ready.Message = plimsoll.ReasonNoWorkloads, "No workload matches spec.workloads yet."
	case role.Audit:
		ready.Reason, ready.Message = plimsoll.ReasonAuditing, "What the bounds would refuse is only reported."
	}
	if o.view.ScalersOff && len(o.view.Allowed(role)) > 0 {
		ready.Message += " Scalers are switched off (the chart's scalers.enabled), so autoscalers target the workloads and meet the guard."
		if !role.Audit {
			ready.Reason = plimsoll.ReasonScalersOff
		}
	}
	for _, c := range o.scalers {
		if !c.answers(role.Name) {
			ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, plimsoll.ReasonScalerPending, "Scaler "+c.Name+" is being set up."
		}
	}
	return []metav1.Condition{ready}
}

func (o observation) inBounds() metav1.Condition {
	c := metav1.Condition{Type: plimsoll.ConditionInBounds, Status: metav1.ConditionTrue, Reason: plimsoll.ReasonWithinBounds}
	switch breaches := planner.Breaches(o.role.Role); {
	case o.role.Stopped:
		c.Message = "A stop beats every floor."
	case len(breaches) > 0:
		c.Status, c.Reason = metav1.ConditionFalse, plimsoll.ReasonBelowFloor
		if breaches[0].Upper {
			c.Reason = plimsoll.ReasonAboveHardLimit
		}
		c.Message = strings.TrimSpace("Out of bounds: " + join(breaches) + ". " + breaches[0].Explanation)
	case len(o.role.Problems) > 0:
		c.Status, c.Reason = metav1.ConditionUnknown, plimsoll.ReasonBoundsUnknown
	}
	return c
}

func join[T fmt.Stringer](items []T) string {
	clauses := make([]string, len(items))
	for i, item := range items {
		clauses[i] = item.String()
	}
	return strings.Join(clauses, "; ")
}

package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// ScalingRoleStatus is what Plimsoll last saw of a role.
type ScalingRoleStatus struct {
	// observedGeneration is the generation that this status describes. It starts at -1, so
	// that tools which follow kstatus wait for the first status.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// replicas is the sum of the groups' desired counts.
	// +optional
	Replicas int64 `json:"replicas"`

	// floor is this role's floor on the sum, with its expression evaluated.
	// +optional
	Floor int32 `json:"floor"`

	// limit is this role's hard limit on the sum, with its expression evaluated.
	// +optional
	Limit *int32 `json:"limit,omitempty"`

	// emergencyFloor is the temporary floor, during an emergency and its recovery.
	// +optional
	EmergencyFloor int32 `json:"emergencyFloor,omitempty"`

	// lastScaleDownTime is when any group last moved down. It is kept only
	// while the role has an interval.
	// +optional
	LastScaleDownTime *metav1.Time `json:"lastScaleDownTime,omitempty"`
	// lastScaleUpTime is to steps up what lastScaleDownTime is to steps down.
	// +optional
	LastScaleUpTime *metav1.Time `json:"lastScaleUpTime,omitempty"`

	// cluster holds the settings of the Plimsoll installation that take part in decisions.
	// +optional
	Cluster ClusterSettings `json:"cluster,omitzero"`

	// groups are the workloads that the role selects.
	// +listType=atomic
	// +optional
	Groups []GroupStatus `json:"groups,omitempty"`

	// findings are the autoscalers that are aimed at the role in the wrong way; the first 100.
	// +listType=atomic
	// +optional
	Findings []Finding `json:"findings,omitempty"`

	// recentRefusals are the ten latest distinct refusals, newest first, from Scalers and the guard alike.
	// +listType=atomic
	// +optional
	RecentRefusals []Refusal `json:"recentRefusals,omitempty"`

	// conditions are Ready, InBounds and Guarded, and, only while true, Stalled, BoundsConflict,
	// Contested, Stopped and Emergency.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClusterSettings are the settings of a Plimsoll installation that take part in decisions.
type ClusterSettings struct {
	// singleNode is what expressions see as cluster.singleNode.
	// +optional
	SingleNode bool `json:"singleNode,omitempty"`

	// maxReplicas is the cluster's cap on each group, if it has one.
	// +optional
	MaxReplicas int32 `json:"maxReplicas,omitempty"`

	// scalersOff is set if the installation serves no Scalers.
	// +optional
	ScalersOff bool `json:"scalersOff,omitempty"`

	// recoveryPeriod is how often the floor of an emergency that has ended falls. It is set beside emergencyFloor.
	// +optional
	RecoveryPeriod metav1.Duration `json:"recoveryPeriod,omitzero"`
}

// GroupStatus is one workload of a role, under all the roles that select it.
type GroupStatus struct {
	// name is the workload's name, or that which counts.name gives.
	Name string `json:"name"`

	// autoscaling is Forbidden if any role or group rule forbids it.
	Autoscaling Autoscaling `json:"autoscaling"`

	// scaler is the name of the Scaler through which the group is autoscaled.
	// +optional
	Scaler string `json:"scaler,omitempty"`

	// replicas is the workload's desired count.
	Replicas int32 `json:"replicas"`

	// floor is the least that the group would be granted now, given its siblings' counts.
	Floor int32 `json:"floor"`

	// limit is the most that the group would be granted now. Unset means no limit.
	// +optional
	Limit *int32 `json:"limit,omitempty"`

	// runBy is the name of the workload that runs the pods, for a count in an operator's resource.
	// +optional
	RunBy string `json:"runBy,omitempty"`

	// spentConfirmation is the group's confirmation, if its change has been made already.
	// +optional
	SpentConfirmation string `json:"spentConfirmation,omitempty"`
}

// Finding says that an autoscaler or a rollout is at odds with a role.
type Finding struct {
	// type is the kind of mistake.
	Type FindingType `json:"type"`

	// autoscaler is the HorizontalPodAutoscaler or ScaledObject. It is absent for SurgeAboveLimit.
	// +optional
	Autoscaler AutoscalerReference `json:"autoscaler,omitzero"`

	// workload is the group that the autoscaler reaches. It is empty when the finding is
	// about all the groups of a PerRole Scaler.
	// +optional
	Workload string `json:"workload,omitempty"`

	// message says what is wrong and how to fix it.
	Message string `json:"message"`
}

// AutoscalerReference names an autoscaler in the role's namespace.
type AutoscalerReference struct {
	// kind is HorizontalPodAutoscaler or ScaledObject.
	Kind string `json:"kind"`
	// name is the autoscaler's name.
	Name string `json:"name"`
}

// FindingType is a kind of mistake. It is also the reason of its Events.
type FindingType string

const (
	// FindingTargetsForbiddenRole means that it targets a Forbidden group, or the Scaler
	// that such a group does not have.
	FindingTargetsForbiddenRole FindingType = "TargetsForbiddenRole"
	// FindingBypassesScaler means that it targets a workload that has a Scaler.
	FindingBypassesScaler FindingType = "BypassesScaler"
	// FindingRangeOutsideBounds means that a count in its spec would be refused.
	FindingRangeOutsideBounds FindingType = "RangeOutsideBounds"
	// FindingCompetingAutoscalers means that several autoscalers reach one workload.
	FindingCompetingAutoscalers FindingType = "CompetingAutoscalers"
	// FindingCannotScaleDown means that a role lets no autoscaler lower the count.
	FindingCannotScaleDown FindingType = "CannotScaleDown"
	// FindingScalerNotFound means that it targets a Scaler that no role provides.
	FindingScalerNotFound FindingType = "ScalerNotFound"
	// FindingAsksOnce means that KEDA asks for a count only once, which step rules may cut short.
	FindingAsksOnce FindingType = "AsksOnce"
	// FindingSurgeAboveLimit means that a Deployment's rollout runs more pods than a hard limit allows.
	FindingSurgeAboveLimit FindingType = "SurgeAboveLimit"
)

// The condition types of a role. A template has Ready and Stalled.
const (
	// ConditionReady is true when this generation is being enforced and its Scalers answer.
	ConditionReady = "Ready"
	// ConditionInBounds is true when the counts satisfy the role's own bounds.
	ConditionInBounds = "InBounds"
	// ConditionGuarded is true when direct writes to the role's groups reach the guard, and the groups are on
	// the list that holds them while Plimsoll is down.
	ConditionGuarded = "Guarded"
	// ConditionStalled is present while the object cannot become Ready without a change.
	ConditionStalled = "Stalled"
	// ConditionBoundsConflict is present while no counts satisfy the declared bounds.
	ConditionBoundsConflict = "BoundsConflict"
	// ConditionContested is present while another field manager undoes Plimsoll's writes.
	ConditionContested = "Contested"
	// ConditionStopped is present while stopped or stoppedWhen holds.
	ConditionStopped = "Stopped"
	// ConditionEmergency is present during an emergency and its recovery.
	ConditionEmergency = "Emergency"
)

// The reasons of the Ready condition.
const (
	// ReasonEnforced means that all is well.
	ReasonEnforced = "Enforced"
	// ReasonAuditing means that the role is in force but only reports.
	ReasonAuditing = "Auditing"
	// ReasonNoWorkloads means that the role is in force and selects nothing yet.
	ReasonNoWorkloads = "NoWorkloads"
	// ReasonScalersOff means that the role is in force, and that its Allowed groups have no
	// Scaler because the installation serves none.
	ReasonScalersOff = "ScalersOff"
	// ReasonScalerPending means that a Scaler is about to appear.
	ReasonScalerPending = "ScalerPending"
	// ReasonBoundsUnknown means that an expression could not be evaluated.
	ReasonBoundsUnknown = "BoundsUnknown"
	// ReasonNameTaken means that a Scaler's name belongs to another workload or role.
	ReasonNameTaken = "NameTaken"
	// ReasonKindUnavailable means that the workloads' kind is missing, has no /scale, or is
	// not permitted to Plimsoll.
	ReasonKindUnavailable = "KindUnavailable"
	// ReasonInvalidPath means that the kind has no integer at counts.path.
	ReasonInvalidPath = "InvalidPath"
	// ReasonNoRunBy means that a role with counts allows autoscaling, and does not say what runs the pods.
	ReasonNoRunBy = "NoRunBy"
	// ReasonInvalidSelector means that a label selector cannot be parsed.
	ReasonInvalidSelector = "InvalidSelector"
	// ReasonNoCommonSelector means that no pod selector fits exactly the groups of a PerRole Scaler.
	ReasonNoCommonSelector = "NoCommonSelector"
	// ReasonWouldDeleteVolumes means that a stop or a correction waits, because it would delete a StatefulSet's claims.
	ReasonWouldDeleteVolumes = "WouldDeleteVolumes"
	// ReasonRolesNotReady means that some of a template's roles are missing or not Ready.
	ReasonRolesNotReady = "RolesNotReady"
)

// The reasons of the Guarded condition.
const (
	// ReasonCovered goes with Guarded=True.
	ReasonCovered = "Covered"
	// ReasonGuardOff means that the guard's webhooks are not installed.
	ReasonGuardOff = "GuardOff"
	// ReasonNamespaceExcluded means that they leave the role's namespace out.
	ReasonNamespaceExcluded = "NamespaceExcluded"
	// ReasonKindNotCovered means that they leave the role's kind out.
	ReasonKindNotCovered = "KindNotCovered"
	// ReasonWrongReplicasPath means that they watch another field than the kind's count. The role
	// is not Ready either.
	ReasonWrongReplicasPath = "WrongReplicasPath"
	// ReasonWebhookChanged means that the webhook for the role's kind is no longer as the chart made it.
	ReasonWebhookChanged = "WebhookChanged"
	// ReasonUnreachable means that kube-apiserver cannot call the guard.
	ReasonUnreachable = "Unreachable"
	// ReasonListing goes with Guarded=Unknown, while the role's groups or bounds are on their way to the list.
	ReasonListing = "Listing"
	// ReasonNotListed means that the list cannot be written.
	ReasonNotListed = "NotListed"
	// ReasonListFull means that the list has no room for some of the role's groups.
	ReasonListFull = "ListFull"
)

// The reasons of a role's other conditions.
const (
	// ReasonWithinBounds goes with InBounds=True.
	ReasonWithinBounds = "WithinBounds"
	// ReasonBelowFloor and ReasonAboveHardLimit go with InBounds=False.
	ReasonBelowFloor     = "BelowFloor"
	ReasonAboveHardLimit = "AboveHardLimit"
	// ReasonUnsatisfiable goes with BoundsConflict.
	ReasonUnsatisfiable = "Unsatisfiable"
	// ReasonCountPutBack goes with Contested.
	ReasonCountPutBack = "CountPutBack"
	// ReasonStoppedBySpec and ReasonStoppedByOperator tell stopped from stoppedWhen.
	ReasonStoppedBySpec     = "StoppedBySpec"
	ReasonStoppedByOperator = "StoppedByOperator"
	// ReasonDeclared and ReasonRecovering tell an emergency from its recovery.
	ReasonDeclared   = "Declared"
	ReasonRecovering = "Recovering"
)

// Refusal is a request that a role has refused, with its repeats.
type Refusal struct {
	autoscaling.Refusal `json:",inline"`
	// group is the group that the request was for. It is empty for a PerRole Scaler.
	// +optional
	Group string `json:"group,omitempty"`
	// via is the way that the request took.
	Via Via `json:"via"`
	// audited is set if the request was let through, under Audit or Warn.
	// +optional
	Audited bool `json:"audited,omitempty"`
}

// Via is a way to change a count.
// +kubebuilder:validation:Enum=Scaler;Guard
type Via string

// The values of Via.
const (
	ViaScaler Via = "Scaler"
	ViaGuard  Via = "Guard"
)

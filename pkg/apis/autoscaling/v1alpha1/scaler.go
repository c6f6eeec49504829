package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The labels of a Scaler.
const (
	// RoleLabel holds the first of spec.roles, if that name is a valid label value.
	RoleLabel = "plimsoll.io/role"
	// WorkloadKindLabel holds the kind of spec.targetRefs.
	WorkloadKindLabel = "plimsoll.io/workload-kind"
)

// The condition types of a Scaler.
const (
	// ConditionReady is true when the Scaler's bounds are known.
	ConditionReady = "Ready"
	// ConditionScalingLimited is true from a refusal until the next unrefused request or a
	// change of bounds.
	ConditionScalingLimited = "ScalingLimited"
)

// Scaler is what an autoscaler targets instead of a workload. Its scale subresource clamps
// each request to the bounds of the workload's roles and passes it on. Plimsoll makes
// Scalers from ScalingRoles; they cannot be created, edited or deleted.
//
// +kubebuilder:object:root=true
type Scaler struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what the Scaler stands for.
	Spec ScalerSpec `json:"spec"`

	// status holds the counts, the bounds and the last refusal.
	Status ScalerStatus `json:"status"`
}

// ScalerList is a list of Scalers.
//
// +kubebuilder:object:root=true
type ScalerList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// items are the Scalers.
	Items []Scaler `json:"items"`
}

// ScalerSpec says what a Scaler stands for. It has no replicas: the count is read and
// written through the scale subresource alone.
type ScalerSpec struct {
	// roles are the names of the ScalingRoles that bound the workloads.
	// +listType=atomic
	Roles []string `json:"roles"`

	// targetRefs are the workloads: one, or all the Allowed groups of a PerRole role.
	// +listType=atomic
	TargetRefs []TargetReference `json:"targetRefs"`

	// template is the part of the first workload's pod template that KEDA reads. It is set
	// on a single GET, for a caller who may get that workload, and resourceVersion does
	// not cover it.
	// +optional
	Template *PodTemplate `json:"template,omitempty"`
}

// TargetReference names a workload in the Scaler's namespace.
type TargetReference struct {
	// apiVersion is the workload's API group and version.
	APIVersion string `json:"apiVersion"`
	// kind is the workload's kind.
	Kind string `json:"kind"`
	// name is the workload's name.
	Name string `json:"name"`
	// uid is the workload's UID.
	UID types.UID `json:"uid"`
	// field is where the object has the count, if that is not written through /scale.
	// +optional
	Field string `json:"field,omitempty"`
	// runBy is then the workload that runs the pods, such as StatefulSet/logs-es-hot.
	// +optional
	RunBy string `json:"runBy,omitempty"`
}

// PodTemplate is an excerpt of a pod template.
type PodTemplate struct {
	// spec is an excerpt of the pod spec.
	Spec PodSpec `json:"spec"`
}

// PodSpec is an excerpt of a pod spec.
type PodSpec struct {
	// serviceAccountName is the pods' identity.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// containers are the pods' containers.
	// +listType=atomic
	// +optional
	Containers []Container `json:"containers,omitempty"`
}

// Container is a container's name and environment.
type Container struct {
	// name is the container's name.
	Name string `json:"name"`
	// env is the container's list of variables.
	// +listType=atomic
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`
	// envFrom is the container's list of sources of variables.
	// +listType=atomic
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
}

// ScalerStatus follows the workloads within a moment. The scale subresource is the exact view.
type ScalerStatus struct {
	// desiredReplicas is the workloads' desired count.
	DesiredReplicas int32 `json:"desiredReplicas"`

	// replicas is the number of pods that the workloads report.
	Replicas int32 `json:"replicas"`

	// selector selects the workloads' pods.
	// +optional
	Selector string `json:"selector,omitempty"`

	// floor is the least that a request would be granted now.
	Floor int32 `json:"floor"`

	// limit is the most that a request would be granted now. Unset means no limit.
	// +optional
	Limit *int32 `json:"limit,omitempty"`

	// conditions are Ready and ScalingLimited.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// lastRefusal is the latest request that got another count than it asked for.
	// +optional
	LastRefusal *Refusal `json:"lastRefusal,omitempty"`
}

// Refusal is a request that got another count than it asked for, with its repeats.
type Refusal struct {
	// requested is the count that was asked for.
	Requested int32 `json:"requested"`
	// granted is the count that the bounds allowed.
	Granted int32 `json:"granted"`
	// reason names the rule that decided: Floor, HardLimit, ClusterLimit, Emergency, Stopped,
	// BoundsUnknown, WouldDeleteVolumes, Direction, Unconfirmed, MaxStep, Interval, Unsettled, KeepReady
	// or LeaveWhen.
	Reason string `json:"reason"`
	// message is the refusal as a sentence.
	Message string `json:"message"`
	// requester is the user who asked.
	Requester string `json:"requester"`
	// count is roughly how often the same request was refused.
	Count int32 `json:"count"`
	// firstTime is when it was first refused.
	FirstTime metav1.Time `json:"firstTime"`
	// lastTime is the latest repeat that has been recorded.
	LastTime metav1.Time `json:"lastTime"`
	// traceID identifies the trace of that repeat, if it was traced.
	// +optional
	TraceID string `json:"traceID,omitempty"`
}

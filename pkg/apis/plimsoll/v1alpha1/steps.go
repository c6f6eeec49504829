package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// StepRules say how a count may move in one direction. A step is one write that changes a group's
// count. The rules apply after the bounds, and only hold a count nearer to where it is.
type StepRules struct {
	// allow is Always, Never, or Confirmed for only the steps that a person has confirmed with the
	// annotation plimsoll.io/confirm-scale. It defaults to Always. Under scaleDown, ViaScale is Confirmed for
	// an edit of the workload itself that leaves any replicas, as a deploy is, and Always for the rest.
	// +optional
	Allow Allow `json:"allow,omitempty"`

	// maxStep is the most replicas that one request may move. A confirmation lifts it.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxStep *int32 `json:"maxStep,omitempty"`

	// interval is the least time since any group of the role last moved in this direction, such as
	// 2m. A confirmation lifts it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration that is not negative, such as 90s, 2m or 24h"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// whenSettled holds a step back while any group of the role is being updated, lacks a ready
	// pod, or has one that is leaving. A confirmation lifts it.
	// +optional
	WhenSettled bool `json:"whenSettled,omitempty"`

	// keepReady, under scaleDown, says how many ready pods must stay in the role: its Floor, or a
	// Majority of its members. One that has left counts until a confirmation, leaveWhen or members says
	// that the product has dropped it.
	// +optional
	KeepReady KeepReady `json:"keepReady,omitempty"`

	// members, with keepReady Majority, is a CEL expression over answers, related, owner and cluster.
	// It gives the number of members that the product counts now.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Members string `json:"members,omitempty"`

	// leaveWhen, under scaleDown, is a CEL expression that must be true of each pod before it leaves.
	// It sees pod and its answer, and what members and group rules see. Any pod of a Deployment may
	// go, so it must be true of them all.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	LeaveWhen string `json:"leaveWhen,omitempty"`

	// onlyIf holds back the step that the other rules leave, unless all of these are true. A
	// confirmation lifts it.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	OnlyIf []Precondition `json:"onlyIf,omitempty"`
}

// Allow says whether a count may move in a direction.
// +kubebuilder:validation:Enum=Always;Never;Confirmed;ViaScale
type Allow string

// The values of Allow.
const (
	AllowAlways    Allow = "Always"
	AllowNever     Allow = "Never"
	AllowConfirmed Allow = "Confirmed"
	AllowViaScale  Allow = "ViaScale"
)

// KeepReady says how many ready pods must stay.
// +kubebuilder:validation:Enum=Floor;Majority
type KeepReady string

// The values of KeepReady.
const (
	KeepReadyFloor    KeepReady = "Floor"
	KeepReadyMajority KeepReady = "Majority"
)

// Removal says whether a group may be deleted without a confirmation.
// +kubebuilder:validation:Enum=Allow;Confirmed
type Removal string

// The values of Removal.
const (
	RemovalAllow     Removal = "Allow"
	RemovalConfirmed Removal = "Confirmed"
)

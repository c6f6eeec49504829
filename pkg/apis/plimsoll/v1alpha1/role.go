package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AuditUntilAnnotation is the break-glass switch. On a role, an RFC 3339 time at most
// 24 hours ahead means Audit until then.
const AuditUntilAnnotation = "plimsoll.io/audit-until"

// ConfirmScaleAnnotation says on a workload that a person means exactly one change, such as
// 5-to-3. Once that change is made it is spent, until the annotation is removed or changed.
const ConfirmScaleAnnotation = "plimsoll.io/confirm-scale"

// IgnoreLabel on an object, with any value, takes it out of every role whose workloads are ignorable.
const IgnoreLabel = "plimsoll.io/ignore"

// ProductLabel is on the templates that the chart renders from its catalogue, and names their entry. Their roles have it as an annotation.
const ProductLabel = "plimsoll.io/product"

// The annotations of an HPA or ScaledObject.
const (
	// RedirectAnnotation, set to "false", keeps an autoscaler on the target that its author wrote.
	RedirectAnnotation = "plimsoll.io/redirect"
	// AdoptedAnnotation, set to "true", has an autoscaler redirected whatever its role's
	// directAutoscalers says. kubectl plimsoll adopt sets it.
	AdoptedAnnotation = "plimsoll.io/adopted"
	// RedirectedFromAnnotation is where Plimsoll keeps the target that the author of a redirected
	// autoscaler wrote, such as apps/v1/StatefulSet/web.
	RedirectedFromAnnotation = "plimsoll.io/redirected-from"
	// RedirectedToAnnotation names the Scaler that stands for that target, where the two have different names.
	RedirectedToAnnotation = "plimsoll.io/redirected-to"
)

// ScalingRole registers one kind of process in one installation of a product, and says
// with how few and how many replicas it still works.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=plimsoll
// +kubebuilder:printcolumn:name=Autoscaling,type=string,JSONPath=`.spec.autoscaling`
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name=Floor,type=integer,JSONPath=`.status.floor`
// +kubebuilder:printcolumn:name=Limit,type=integer,JSONPath=`.status.limit`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=InBounds,type=string,JSONPath=`.status.conditions[?(@.type=="InBounds")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ScalingRole struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec selects the role's workloads and bounds their counts.
	Spec ScalingRoleSpec `json:"spec"`

	// status is what Plimsoll last saw of the role.
	// +kubebuilder:default={}
	// +optional
	Status ScalingRoleStatus `json:"status,omitzero"`
}

// ScalingRoleList is a list of ScalingRoles.
//
// +kubebuilder:object:root=true
type ScalingRoleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ScalingRole `json:"items"`
}

// ScalingRoleSpec selects a role's workloads and bounds their counts.
//
// +kubebuilder:validation:XValidation:rule="!has(self.floor) || !has(self.hardLimit) || self.floor <= self.hardLimit",message="must not be above hardLimit",fieldPath=".floor"
// +kubebuilder:validation:XValidation:rule="!has(self.scaleDown) || !has(self.scaleDown.keepReady) || self.scaleDown.keepReady != 'Floor' || has(self.floor) && self.floor > 0 || has(self.floorExpression) && size(self.floorExpression) > 0",message="Floor needs the role to have a floor or a floorExpression",fieldPath=".scaleDown.keepReady"
// +kubebuilder:validation:XValidation:rule="!has(self.scaleDown) || !has(self.scaleDown.leaveWhen) || (has(self.workloads.counts) ? self.workloads.counts.?runBy.orValue('none') : self.workloads.kind) in ['StatefulSet', 'Deployment']",message="needs a StatefulSet or a Deployment, since of no other kind is it known which pods it has",fieldPath=".scaleDown.leaveWhen"
type ScalingRoleSpec struct {
	// workloads says which workloads of this namespace are the role's groups.
	Workloads Workloads `json:"workloads"`

	// autoscaling is Allowed, which gives each group a Scaler, or Forbidden. Under Exempt the role
	// leaves autoscalers alone: they scale the workloads themselves, free of its bounds and step rules.
	Autoscaling Autoscaling `json:"autoscaling"`

	// explanation is one sentence on why the bounds are what they are. Refusals quote it.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Explanation string `json:"explanation,omitempty"`

	Bounds `json:",inline"`

	// groupRules tighten the role for single groups. Every rule that matches a group
	// applies to it. Their order is the order in which groups grow.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	GroupRules []GroupRule `json:"groupRules,omitempty"`

	// probe asks the role's pods when a step rule reads answers or answer.
	// +optional
	Probe *Probe `json:"probe,omitempty"`

	// related names other objects of the namespace, which expressions see as related.NAME. One that
	// does not exist is absent.
	// +kubebuilder:validation:MaxProperties=4
	// +kubebuilder:validation:XValidation:rule="self.all(name, size(name) <= 63)",message="each name must have at most 63 characters"
	// +optional
	Related map[string]Owner `json:"related,omitempty"`

	// scaleDown says how a group's count may fall. Stops are exempt.
	// +kubebuilder:validation:XValidation:rule="!has(self.members) || self.?keepReady.orValue('') == 'Majority'",message="needs keepReady: Majority",fieldPath=".members"
	// +optional
	ScaleDown *StepRules `json:"scaleDown,omitempty"`

	// scaleUp says how a group's count may rise. It holds back no install, no restart, no step as
	// far as a floor, no restore and no emergency.
	// +kubebuilder:validation:XValidation:rule="!has(self.keepReady)",message="is only for scaleDown, since a step up takes no pod",fieldPath=".keepReady"
	// +kubebuilder:validation:XValidation:rule="!has(self.leaveWhen)",message="is only for scaleDown, since a step up takes no pod",fieldPath=".leaveWhen"
	// +kubebuilder:validation:XValidation:rule="!has(self.members)",message="is only for scaleDown, since a step up takes no pod",fieldPath=".members"
	// +kubebuilder:validation:XValidation:rule="!has(self.allow) || self.allow != 'ViaScale'",message="ViaScale is only for scaleDown",fieldPath=".allow"
	// +optional
	ScaleUp *StepRules `json:"scaleUp,omitempty"`

	// removal is Allow, or Confirmed to have the guard refuse to delete a group that has replicas,
	// or to take it out of the role, unless that is confirmed, its owner is going or its pods stay.
	// +kubebuilder:default=Allow
	// +optional
	Removal Removal `json:"removal,omitempty"`

	// stopped makes Plimsoll take every group to 0, and back to its earlier count once cleared.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// stoppedWhen is a CEL expression over owner and cluster that is true while the product's
	// own operator is stopping it. No autoscaler can wake the role then, and afterwards
	// Allowed groups get their earlier counts back.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	StoppedWhen string `json:"stoppedWhen,omitempty"`

	// emergency raises the role at once to a temporary floor, which fades once it is removed.
	// +optional
	Emergency *Emergency `json:"emergency,omitempty"`

	// enforcement is Enforce, or Audit to report what the role would refuse and refuse nothing.
	// Stops and emergencies apply under Audit too.
	// +kubebuilder:default=Enforce
	// +optional
	Enforcement Enforcement `json:"enforcement,omitempty"`

	// exemptUsers lists the users for whom the role is under Audit, such as a downscaler's ServiceAccount.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[^\n]+$`
	// +listType=set
	// +optional
	ExemptUsers []string `json:"exemptUsers,omitempty"`

	// outOfBounds says what to do with counts that are found outside the bounds: Report them,
	// or Correct them to the nearest counts inside.
	// +kubebuilder:default=Report
	// +optional
	OutOfBounds OutOfBounds `json:"outOfBounds,omitempty"`

	// directWrites says what the guard does with a count outside the bounds that is written
	// to a workload directly: Deny it, Clamp it, or Warn and let it pass.
	// +kubebuilder:default=Deny
	// +optional
	DirectWrites DirectWrites `json:"directWrites,omitempty"`

	// directAutoscalers says what happens to an HPA or ScaledObject whose target is a group itself:
	// Report it as a finding, or Redirect it to the group's Scaler.
	// +optional
	DirectAutoscalers DirectAutoscalers `json:"directAutoscalers,omitempty"`

	// scalerMode is PerGroup for one Scaler for each Allowed group, or PerRole for one Scaler,
	// named after the role, for their sum.
	// +kubebuilder:default=PerGroup
	// +optional
	ScalerMode ScalerMode `json:"scalerMode,omitempty"`
}

// Workloads selects workloads of one kind in the role's namespace.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.selector)",message="set exactly one of name and selector"
type Workloads struct {
	// apiVersion is the API group and version of the workloads. Only the group tells kinds apart.
	// +kubebuilder:default="apps/v1"
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9.-]+/)?[a-z0-9]+$`
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// kind is StatefulSet, Deployment, or another kind that the installation lists.
	// +kubebuilder:default=StatefulSet
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9-]*$`
	// +optional
	Kind string `json:"kind,omitempty"`

	// name selects one workload.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// selector selects workloads by their labels.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="must not be empty"
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// match is a CEL expression over workload, autoscaler, owner and cluster that narrows the selection.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Match string `json:"match,omitempty"`

	// ignorable leaves out the objects that have the label plimsoll.io/ignore.
	// +optional
	Ignorable bool `json:"ignorable,omitempty"`

	// fallback leaves out the workloads that a product's entry of the catalogue has as a group.
	// +optional
	Fallback bool `json:"fallback,omitempty"`

	// counts makes a field of each selected object the group, in place of the object's /scale. It is
	// for an operator's resource.
	// +optional
	Counts *Counts `json:"counts,omitempty"`

	// owner says which object expressions see as owner, where the workloads have no owner reference.
	// +optional
	Owner *Owner `json:"owner,omitempty"`
}

// Bounds holds for the sum of the groups in a role, and for each matching group in a group rule.
type Bounds struct {
	// floor is the least number of replicas with which the product still works.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Floor int32 `json:"floor,omitempty"`

	// floorExpression is a CEL expression that gives a floor. The higher of it and floor holds.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	FloorExpression string `json:"floorExpression,omitempty"`

	// hardLimit is the most replicas with which the product still works. Unset means no
	// limit, and 0 means no replicas.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	HardLimit *int32 `json:"hardLimit,omitempty"`

	// hardLimitExpression is a CEL expression that gives a hard limit. The lower of it and
	// hardLimit holds.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	HardLimitExpression string `json:"hardLimitExpression,omitempty"`
}

// GroupRule tightens a role for each group that it matches. Its expressions see workload,
// that workload's owner, and cluster.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.match)",message="set exactly one of name and match"
// +kubebuilder:validation:XValidation:rule="!has(self.floor) || !has(self.hardLimit) || self.floor <= self.hardLimit",message="must not be above hardLimit",fieldPath=".floor"
type GroupRule struct {
	// name matches the workload of this name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// match is a CEL expression that is true for the groups that the rule holds for.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Match string `json:"match,omitempty"`

	// autoscaling, when Forbidden, takes the group's Scaler away. The other values loosen nothing.
	// +optional
	Autoscaling Autoscaling `json:"autoscaling,omitempty"`

	// explanation is quoted in place of the role's when this rule decides.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Explanation string `json:"explanation,omitempty"`

	Bounds `json:",inline"`
}

// Emergency is a temporary floor.
type Emergency struct {
	// replicas is the temporary floor on the sum of the groups. It never passes a hard limit,
	// not even under Audit.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Replicas int32 `json:"replicas"`
}

// Autoscaling says whether a group may be autoscaled.
// +kubebuilder:validation:Enum=Allowed;Forbidden;Exempt
type Autoscaling string

// The values of Autoscaling.
const (
	AutoscalingAllowed   Autoscaling = "Allowed"
	AutoscalingForbidden Autoscaling = "Forbidden"
	AutoscalingExempt    Autoscaling = "Exempt"
)

// Enforcement says whether a role refuses or only reports.
// +kubebuilder:validation:Enum=Enforce;Audit
type Enforcement string

// The values of Enforcement.
const (
	EnforcementEnforce Enforcement = "Enforce"
	EnforcementAudit   Enforcement = "Audit"
)

// OutOfBounds says what happens to counts that are found outside the bounds.
// +kubebuilder:validation:Enum=Report;Correct
type OutOfBounds string

// The values of OutOfBounds.
const (
	OutOfBoundsReport  OutOfBounds = "Report"
	OutOfBoundsCorrect OutOfBounds = "Correct"
)

// DirectWrites says what the guard does with a count outside the bounds.
// +kubebuilder:validation:Enum=Deny;Clamp;Warn
type DirectWrites string

// The values of DirectWrites.
const (
	DirectWritesDeny  DirectWrites = "Deny"
	DirectWritesClamp DirectWrites = "Clamp"
	DirectWritesWarn  DirectWrites = "Warn"
)

// DirectAutoscalers says what happens to an autoscaler that is aimed at a group itself. The default is Report.
// +kubebuilder:validation:Enum=Report;Redirect
type DirectAutoscalers string

// The values of DirectAutoscalers.
const (
	DirectAutoscalersReport   DirectAutoscalers = "Report"
	DirectAutoscalersRedirect DirectAutoscalers = "Redirect"
)

// ScalerMode says whether each group has a Scaler or the role has one.
// +kubebuilder:validation:Enum=PerGroup;PerRole
type ScalerMode string

// The values of ScalerMode.
const (
	ScalerModePerGroup ScalerMode = "PerGroup"
	ScalerModePerRole  ScalerMode = "PerRole"
)

package scan

import (
	"github.com/plimsoll-io/plimsoll/internal/model/catalogue"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Report is the result of a scan.
type Report struct {
	// Plimsoll says whether the cluster has it. It is empty for files.
	Plimsoll Presence `json:"plimsoll,omitempty"`
	Groups   []*Group `json:"groups"`
	// OutOfBounds and Problems are what lint would say with Values installed.
	OutOfBounds []lint.Problem `json:"outOfBounds"`
	Problems    []lint.Problem `json:"problems"`
	Unchecked   []lint.Problem `json:"unchecked"`
	// Unread says what the user may not read, and which parts of the files are broken.
	Unread []lint.Problem `json:"unread"`
	Values Values         `json:"values"`
	// Proposed names the entries in Values that are not switched on yet.
	Proposed     []string                `json:"proposed"`
	StarterRoles []*plimsoll.ScalingRole `json:"starterRoles"`
	// ValuesUnknown is set if the entries that are switched on could not be read, and so are not in Values.
	ValuesUnknown bool `json:"valuesUnknown,omitempty"`
}

// Presence says whether a cluster has Plimsoll.
type Presence string

// The values of Presence.
const (
	Installed    Presence = "Installed"
	NotInstalled Presence = "NotInstalled"
)

// Group is a StatefulSet, an autoscaled Deployment, a custom resource with /scale, or any other count that a role or the catalogue has.
type Group struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	// Field is set for a count in an operator's resource, and RunBy names the workload that runs it.
	Field string `json:"field,omitempty"`
	RunBy string `json:"runBy,omitempty"`
	// Replicas is nil if a manifest leaves the count out, or has it wrong.
	Replicas *int32   `json:"replicas,omitempty"`
	State    State    `json:"state"`
	Roles    []string `json:"roles,omitempty"`
	// Products names the entries of the catalogue that recognise it, and are not switched on yet.
	Products    []string                       `json:"products,omitempty"`
	Autoscalers []plimsoll.AutoscalerReference `json:"autoscalers,omitempty"`
	// Note says what the state alone does not.
	Note string `json:"note,omitempty"`
}

// State says how far a group is protected.
type State string

// The values of State.
const (
	// Protected means that a role is enforced, for direct writes too.
	Protected State = "Protected"
	// Unguarded means that a role is enforced, but a direct write would pass.
	Unguarded State = "Unguarded"
	// Audited means that its roles only report.
	Audited State = "Audited"
	// Recognised means that the catalogue has an entry for it.
	Recognised State = "Recognised"
	// Unknown means that something which could not be read or evaluated might give it another state.
	Unknown State = "Unknown"
	// Ignored means that the label plimsoll.io/ignore keeps it out of the catalogue's entries.
	Ignored State = "Ignored"
	// Unprotected means that it is in no role and no entry.
	Unprotected State = "Unprotected"
)

// States lists the states, best first. A group has the best that any role gives it.
var States = []State{Protected, Unguarded, Audited, Recognised, Unknown, Ignored, Unprotected}

// Values are the chart's values for the entries that are switched on, and for those that are proposed.
type Values struct {
	Products map[string]catalogue.Options `json:"products"`
}

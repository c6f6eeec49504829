package v1alpha1

// Counts says where an operator's resource keeps its replica counts. Expressions see the object as
// workload and as owner. Those about one group also see entry, the object that holds the field, and key.
type Counts struct {
	// path is field names under .spec, with at most one wildcard, such as .spec.replicas,
	// .spec.nodeSets[*].count or .spec.roleGroups.*.replicas. Each entry under a wildcard is a group.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.startsWith('.spec.')",message="must begin with .spec., as in .spec.replicas"
	// +kubebuilder:validation:XValidation:rule="self.indexOf('*') == self.lastIndexOf('*')",message="must have at most one wildcard"
	// +kubebuilder:validation:XValidation:rule="self.matches(r'^(\\.[\\w-]+(\\[\\*\\]|\\.\\*)?)*\\.[\\w-]+$')",message="must be field names, with [*] after a list or .* after a map, as in .spec.nodeSets[*].count"
	Path string `json:"path"`

	// key is the field that tells a list's entries apart. It defaults to name. A map's entries have
	// keys of their own.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[\w-]+$`
	// +optional
	Key string `json:"key,omitempty"`

	// default is the count while the field is absent. It defaults to 1. If what holds the field is
	// absent too, there is no group.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Default *int32 `json:"default,omitempty"`

	// name is a CEL expression that gives the group's name, and so its Scaler's. It defaults to the
	// object's name, followed by a hyphen and the key if there is one.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Name string `json:"name,omitempty"`

	// runBy is StatefulSet or Deployment: the workload of the group's name runs its pods. Scalers and
	// the step rules that look at pods need it.
	// +kubebuilder:validation:Enum=StatefulSet;Deployment
	// +optional
	RunBy string `json:"runBy,omitempty"`

	// appliedTo is a CEL expression that gives the name of the StatefulSet or Deployment to which the operator
	// applies a count. That workload's roles then judge an edit of the count too. With runBy, it defaults to the group's name.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	AppliedTo string `json:"appliedTo,omitempty"`
}

// Owner names an object in the role's namespace. The installation must list its kind, unless that is StatefulSet or Deployment.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.nameFromLabel)",message="set exactly one of name and nameFromLabel"
// +kubebuilder:validation:XValidation:rule="self.kind != 'Secret' || self.apiVersion != 'v1'",message="must not be Secret: Plimsoll reads none",fieldPath=".kind"
type Owner struct {
	// apiVersion is the object's API group and version.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+$`
	APIVersion string `json:"apiVersion"`

	// kind is the object's kind.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9-]*$`
	Kind string `json:"kind"`

	// name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// nameFromLabel is the label of the workloads whose value is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	// +optional
	NameFromLabel string `json:"nameFromLabel,omitempty"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ScalingRoleTemplate keeps one ScalingRole for each installation of a product in the
// cluster, named <instance>-<template>.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=plimsoll
// +kubebuilder:printcolumn:name=Autoscaling,type=string,JSONPath=`.spec.role.autoscaling`
// +kubebuilder:printcolumn:name=Roles,type=integer,JSONPath=`.status.roles`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ScalingRoleTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says where to look for installations, and which role each gets.
	Spec ScalingRoleTemplateSpec `json:"spec"`

	// status counts the generated roles.
	// +kubebuilder:default={}
	// +optional
	Status ScalingRoleTemplateStatus `json:"status,omitzero"`
}

// ScalingRoleTemplateList is a list of ScalingRoleTemplates.
//
// +kubebuilder:object:root=true
type ScalingRoleTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ScalingRoleTemplate `json:"items"`
}

// ScalingRoleTemplateSpec says where to look for installations, and which role each gets.
type ScalingRoleTemplateSpec struct {
	// namespaceSelector limits the template to some namespaces. Unset means all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// enforceIn limits the role's enforcement to some namespaces. The roles elsewhere are under Audit.
	// +optional
	EnforceIn *metav1.LabelSelector `json:"enforceIn,omitempty"`

	// instanceLabel is the workload label whose value tells installations apart. A workload
	// without it is an installation of its own.
	// +kubebuilder:default="app.kubernetes.io/instance"
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	// +optional
	InstanceLabel string `json:"instanceLabel,omitempty"`

	// role is the spec of each generated role. Its workloads are narrowed to the installation.
	Role ScalingRoleSpec `json:"role"`
}

// ScalingRoleTemplateStatus counts a template's roles.
type ScalingRoleTemplateStatus struct {
	// observedGeneration is the generation that this status describes. It starts at -1, so
	// that tools which follow kstatus wait for the first status.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// roles is the number of installations found, each of which gets a role.
	// +optional
	Roles int32 `json:"roles"`

	// readyRoles is the number of those roles that are up to date and Ready.
	// +optional
	ReadyRoles int32 `json:"readyRoles"`

	// notReady names the first 50 of the others, as namespace/name.
	// +listType=atomic
	// +optional
	NotReady []string `json:"notReady,omitempty"`

	// conditions are Ready and, only while true, Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Package v1alpha1 holds the autoscaling.plimsoll.io API, which autoscalers target.
//
// +kubebuilder:object:generate=true
// +groupName=autoscaling.plimsoll.io
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.plimsoll.autoscaling.v1alpha1
package v1alpha1

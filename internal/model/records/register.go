// Package records holds the stored form of Scalers, in Plimsoll's own API group.
//
// +kubebuilder:object:generate=true
// +groupName=internal.plimsoll.io
// +versionName=v1alpha1
package records

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the records.
var GroupVersion = schema.GroupVersion{Group: "internal.plimsoll.io", Version: "v1alpha1"}

// AddToScheme registers the records.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ScalerRecord{}, &ScalerRecordList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

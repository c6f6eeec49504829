package events

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Reference has what kubectl needs to find an object's Events: describe goes by UID, and
// events --for by apiVersion.
func Reference(kind schema.GroupVersionKind, obj metav1.Object) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
	}
}

// OfRole refers to a role.
func OfRole(role *plimsoll.ScalingRole) corev1.ObjectReference {
	return Reference(plimsoll.GroupVersion.WithKind("ScalingRole"), role)
}

// OfWorkload refers to a workload.
func OfWorkload(w *workloads.Workload) corev1.ObjectReference {
	return Reference(w.Kind.GroupVersionKind, w)
}

package cluster

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Shrink is for the manager's cache. It drops what Plimsoll does not read of an object, and shares the texts
// that thousands of roles have in common.
func Shrink(obj any) (any, error) {
	object, ok := obj.(metav1.Object)
	if !ok {
		return obj, nil
	}
	object.SetManagedFields(nil)
	workloads.ShareMeta(object)
	owners := object.GetOwnerReferences()
	for i := range owners {
		workloads.Share(&owners[i].APIVersion, &owners[i].Kind)
	}
	switch obj := obj.(type) {
	case *plimsoll.ScalingRole:
		spec := &obj.Spec
		workloads.Share(&spec.Workloads.Match, &spec.Explanation, &spec.FloorExpression, &spec.HardLimitExpression, &spec.StoppedWhen)
		obj.Annotations, obj.Status.Conditions = workloads.ShareKeys(obj.Annotations), shareConditions(obj.Status.Conditions)
	case *records.ScalerRecord:
		obj.Observed.Conditions = shareConditions(obj.Observed.Conditions)
	case *autoscalingv2.HorizontalPodAutoscaler:
		obj.Spec.Metrics, obj.Spec.Behavior, obj.Status = nil, nil, autoscalingv2.HorizontalPodAutoscalerStatus{}
		delete(obj.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	}
	return obj, nil
}

// shareConditions also drops the spare room that decoding leaves in a list.
func shareConditions(decoded []metav1.Condition) (conditions []metav1.Condition) {
	conditions = append(conditions, decoded...)
	for i := range conditions {
		workloads.Share(&conditions[i].Type, &conditions[i].Reason, &conditions[i].Message)
	}
	return conditions
}

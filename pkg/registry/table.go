package registry

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

const none = "<none>"

var (
	nameColumn     = metav1.TableColumnDefinition{Name: "Name", Type: "string", Format: "name"}
	desiredColumn  = metav1.TableColumnDefinition{Name: "Desired", Type: "integer", Description: "The desired count."}
	replicasColumn = metav1.TableColumnDefinition{Name: "Current", Type: "integer", Description: "The number of pods."}
	ageColumn      = metav1.TableColumnDefinition{Name: "Age", Type: "string"}
)

func (*scalerStorage) ConvertToTable(_ context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	return tabulate(obj, options, []metav1.TableColumnDefinition{
		nameColumn, desiredColumn, replicasColumn,
		{Name: "Floor", Type: "integer", Description: "The least that would be granted."},
		{Name: "Limit", Type: "string", Description: "The most that would be granted."},
		{Name: "Limited", Type: "string", Description: "The bound that refused the last request, if one did."},
		{Name: "Roles", Type: "string", Description: "The roles that bound the workloads."},
		ageColumn,
		{Name: "Workloads", Type: "string", Priority: 1},
		{Name: "Last Refusal", Type: "string", Priority: 1},
	}, func(obj runtime.Object, name, age string) ([]any, error) {
		scaler := obj.(*autoscaling.Scaler)
		status, limit, limited, refusal := scaler.Status, none, none, none
		if status.Limit != nil {
			limit = strconv.Itoa(int(*status.Limit))
		}
		if c := meta.FindStatusCondition(status.Conditions, autoscaling.ConditionScalingLimited); c != nil && c.Status == metav1.ConditionTrue {
			limited = c.Reason
		}
		if last := status.LastRefusal; last != nil {
			refusal = fmt.Sprintf("%d -> %d (%s) by %s", last.Requested, last.Granted, last.Reason, last.Requester)
		}
		var targets []string
		for _, ref := range scaler.Spec.TargetRefs {
			targets = append(targets, ref.Kind+"/"+ref.Name)
		}
		return []any{
			name, status.DesiredReplicas, status.Replicas, status.Floor, limit, limited,
			strings.Join(scaler.Spec.Roles, ","), age, strings.Join(targets, ","), refusal,
		}, nil
	})
}

func (*scaleStorage) ConvertToTable(_ context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	columns := []metav1.TableColumnDefinition{nameColumn, desiredColumn, replicasColumn, ageColumn}
	return tabulate(obj, options, columns, func(obj runtime.Object, name, age string) ([]any, error) {
		scale := obj.(*autoscalingv1.Scale)
		return []any{name, scale.Spec.Replicas, scale.Status.Replicas, age}, nil
	})
}

func tabulate(
	obj, options runtime.Object, columns []metav1.TableColumnDefinition, cells func(obj runtime.Object, name, age string) ([]any, error),
) (*metav1.Table, error) {
	result := &metav1.Table{ColumnDefinitions: columns}
	if options, ok := options.(*metav1.TableOptions); ok && options != nil && options.NoHeaders {
		result.ColumnDefinitions = nil
	}
	switch obj := obj.(type) {
	case *autoscaling.ScalerList:
		result.ListMeta = obj.ListMeta
	case metav1.Object:
		result.ResourceVersion = obj.GetResourceVersion()
	}
	var err error
	result.Rows, err = table.MetaToTableRow(obj, func(obj runtime.Object, _ metav1.Object, name, age string) ([]any, error) {
		return cells(obj, name, age)
	})
	return result, err
}

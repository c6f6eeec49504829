package registry

import (
	"context"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"

	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// Scales reads and writes the /scale of Scalers.
type Scales interface {
	Get(ctx context.Context, namespace, name string) (*autoscalingv1.Scale, error)
	Update(context.Context, scale.Request) (*autoscalingv1.Scale, error)
}

// scaleStorage is scalers/scale. PUT and every type of patch end in the one Update.
type scaleStorage struct{ service Scales }

var _ interface {
	rest.Patcher
	rest.GroupVersionKindProvider
	rest.TableConvertor
} = &scaleStorage{}

func (*scaleStorage) New() runtime.Object { return &autoscalingv1.Scale{} }
func (*scaleStorage) Destroy()            {}

func (*scaleStorage) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind { return scaleKind }

func (s *scaleStorage) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	return s.service.Get(ctx, request.NamespaceValue(ctx), name)
}

func (s *scaleStorage) Update(
	ctx context.Context, name string, info rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc, admit rest.ValidateObjectUpdateFunc,
	_ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	verb, _ := request.RequestInfoFrom(ctx)
	patch := verb.Verb != "update"
	change := func(ctx context.Context, current *autoscalingv1.Scale) (*autoscalingv1.Scale, error) {
		// A Scale without managedFields would make every apply conflict with "before-first-apply".
		// Nobody owns a Scaler's count, so this entry claims nothing that can be set. A PUT goes without,
		// which spares it the tracking of fields.
		if patch {
			current.ManagedFields = []metav1.ManagedFieldsEntry{{
				Manager: "plimsoll", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: scaleKind.GroupVersion().String(),
				FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:status":{}}`),
			}}
		}
		obj, err := info.UpdatedObject(ctx, current)
		if err != nil {
			return nil, err
		}
		wanted, ok := obj.(*autoscalingv1.Scale)
		if !ok {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the body is a %T, not a Scale", obj))
		}
		if wanted.UID != "" && wanted.UID != current.UID {
			return nil, apierrors.NewConflict(scalers, name, fmt.Errorf("the request is for UID %s, but the Scaler has UID %s", wanted.UID, current.UID))
		}
		if errs := validation.ValidateNonnegativeField(int64(wanted.Spec.Replicas), field.NewPath("spec", "replicas")); len(errs) > 0 {
			return nil, apierrors.NewInvalid(scaleKind.GroupKind(), name, errs)
		}
		return wanted, admit(ctx, wanted, current)
	}
	result, err := s.service.Update(ctx, scale.Request{
		Namespace: request.NamespaceValue(ctx), Name: name, Change: change,
		Patch: patch, DryRun: dryrun.IsDryRun(options.DryRun),
	})
	return result, false, err
}

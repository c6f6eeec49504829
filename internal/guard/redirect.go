package guard

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
)

// redirect changes an autoscaler's target as it is written, and never refuses. kube-apiserver has
// given out the ownership of fields by now, so whoever wrote the target still owns it.
func (g *Guard) redirect(ctx context.Context, req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	a, err := parseAutoscaler(req, req.Object.Raw)
	checker, unready := g.Autoscalers.CheckerIn(ctx, req.Namespace)
	if err != nil || unready != nil {
		return allow(), nil //nolint:nilerr // what cannot be read is for validation to refuse
	}
	r, err := checker.Redirect(ctx, a)
	if r == nil {
		return allow(), err
	}

	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(req.Object.Raw); err != nil {
		return nil, err
	}
	annotations := labels.Merge(obj.GetAnnotations(), nil)
	for key, value := range r.Annotations() {
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
	}
	obj.SetAnnotations(annotations)
	for field, value := range map[string]string{"apiVersion": r.To.APIVersion, "kind": r.To.Kind, "name": r.To.Name} {
		if err := unstructured.SetNestedField(obj.Object, value, "spec", "scaleTargetRef", field); err != nil {
			return nil, err
		}
	}
	if r.Message == "" {
		return changeTo(req, obj.Object)
	}
	return changeTo(req, obj.Object, text.Line(r.Message))
}

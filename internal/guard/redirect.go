package guard

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// RedirectPath is where autoscalers are redirected. A review does not say whether its webhook may
// answer with a patch, so this one has a path of its own.
const RedirectPath = Path + "/redirect"

// redirect changes an autoscaler's target as it is written, and never refuses. kube-apiserver has
// given out the ownership of fields by now, so whoever wrote the target still owns it.
func (g *Guard) redirect(ctx context.Context, req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	a, err := parseAutoscaler(req, req.Object.Raw)
	checker, unready := g.Autoscalers.CheckerIn(ctx, req.Namespace)
	if err != nil || unready != nil {
		return allow(), nil //nolint:nilerr // what cannot be read is for validation to refuse
	}
	var r *findings.Redirection
	if old, err := parseAutoscaler(req, req.OldObject.Raw); err == nil && a.Repointed(old) {
		r = &findings.Redirection{To: a.Ref}
	} else if r, err = checker.Redirect(ctx, a); r == nil {
		return allow(), err
	}

	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(req.Object.Raw); err != nil {
		return nil, err
	}
	annotations := obj.GetAnnotations()
	switch {
	case r.From == findings.Ref{}:
		delete(annotations, plimsoll.RedirectedFromAnnotation)
	case annotations == nil:
		annotations = map[string]string{plimsoll.RedirectedFromAnnotation: r.From.String()}
	default:
		annotations[plimsoll.RedirectedFromAnnotation] = r.From.String()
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

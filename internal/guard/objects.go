package guard

import (
	"context"
	"fmt"
	"reflect"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// reviewRole rejects a role or template that could never be evaluated. What was wrong before
// does not stand in the way of another edit, such as a stop.
func reviewRole(req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	check := validator(expression.ValidateRole)
	if req.Kind.Kind == "ScalingRoleTemplate" {
		check = validator(expression.ValidateTemplate)
	}
	errs, err := check(req.Object.Raw)
	if err != nil {
		return nil, err
	}
	if len(errs) > 0 && req.Operation == admissionv1.Update {
		old, err := check(req.OldObject.Raw)
		if err != nil {
			return nil, err
		}
		for _, known := range old {
			errs = errs.Filter(func(err error) bool { return err.Error() == known.Error() })
		}
	}
	if len(errs) == 0 {
		return allow(), nil
	}
	return deny(apierrors.NewInvalid(schema.GroupKind{Group: plimsoll.GroupVersion.Group, Kind: req.Kind.Kind}, req.Name, errs).ErrStatus), nil
}

func (g *Guard) expect(req *admissionv1.AdmissionRequest) {
	var object metav1.PartialObjectMetadata
	if !ptr.Deref(req.DryRun, false) && json.Unmarshal(req.Object.Raw, &object) == nil {
		g.Lookups.Expect(&object)
	}
}

// reportBreakGlass says who has broken the glass, or mended it. The role's status cannot know that.
func (g *Guard) reportBreakGlass(req *admissionv1.AdmissionRequest) {
	var role, old metav1.PartialObjectMetadata
	if req.Kind.Kind != "ScalingRole" || ptr.Deref(req.DryRun, false) || json.Unmarshal(req.Object.Raw, &role) != nil || json.Unmarshal(req.OldObject.Raw, &old) != nil {
		return
	}
	open := func(object metav1.ObjectMeta) bool {
		return bounds.UnderAudit(&plimsoll.ScalingRole{ObjectMeta: object}, nil, time.Now())
	}
	who, until := text.Truncate(text.Line(req.UserInfo.Username), 512), role.Annotations[plimsoll.AuditUntilAnnotation]
	event := report.Event{Subjects: []corev1.ObjectReference{workloads.RoleReference(&plimsoll.ScalingRole{ObjectMeta: role.ObjectMeta})}, Action: "BreakGlass", Requester: who}
	switch {
	case until == old.Annotations[plimsoll.AuditUntilAnnotation]:
		return
	case open(role.ObjectMeta):
		event.Warning, event.Reason, event.Message = true, "BreakGlass", fmt.Sprintf("%s put the role under Audit until %s.", who, until)
	case open(old.ObjectMeta):
		event.Reason, event.Message = "BreakGlassEnded", who+" ended the role's time under Audit."
	default:
		return
	}
	g.Events.Event(event)
}

func validator[T any](validate func(*T) field.ErrorList) func([]byte) (field.ErrorList, error) {
	return func(data []byte) (field.ErrorList, error) {
		var obj T
		if err := json.Unmarshal(data, &obj); err != nil {
			return nil, err
		}
		return validate(&obj), nil
	}
}

func parseAutoscaler(req *admissionv1.AdmissionRequest, data []byte) (*findings.Autoscaler, error) {
	if req.Resource.Group == findings.HPAKind.Group {
		return findings.ParseHPA(data)
	}
	return findings.ParseScaledObject(data)
}

// reviewAutoscaler only ever warns, so it keeps quiet about what it cannot work out.
func (g *Guard) reviewAutoscaler(ctx context.Context, req *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	a, err := parseAutoscaler(req, req.Object.Raw)
	checker, unready := g.Autoscalers.CheckerIn(ctx, req.Namespace)
	if err != nil || unready != nil || checker.Resolver.Terminating {
		return allow()
	}
	if old, err := parseAutoscaler(req, req.OldObject.Raw); err == nil && reflect.DeepEqual(old, a) {
		return allow()
	}
	response := allow()
	if found, err := checker.Check(ctx, a); err == nil {
		for _, f := range found {
			response.Warnings = append(response.Warnings, text.Line(string(f.Type)+": "+f.Message))
		}
	}
	return response
}

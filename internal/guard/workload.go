package guard

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// reviewWorkload lets a write pass only once it is judged, or known to concern no role that enforces.
func (g *Guard) reviewWorkload(ctx context.Context, path webhooks.Path, req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	l := g.Lookups.In(req.Namespace, lookup.Cached)
	d, err := g.gather(ctx, l, req)
	var unknown lookup.UnknownError
	switch {
	case errors.As(err, &unknown) && len(unknown.Roles) > 0:
		return undecided(unknown.Roles, l.Enforcer(unknown.Roles), err), nil
	case err != nil:
		return nil, err
	case d.Object() == nil:
		return allow(), nil
	}
	var warnings []string
	invalid, concerns := checkConfirmation(d.Write), d.Concerns(d.Roles)
	switch {
	case (concerns || invalid != nil) && g.judgedElsewhere(ctx, l, path, req):
		return allow(), nil
	case invalid != nil && l.Enforcer(d.Roles) != nil:
		return deny(apierrors.NewInvalid(d.Object().Kind.GroupKind(), d.Object().Name, field.ErrorList{invalid}).ErrStatus), nil
	case invalid != nil:
		warnings = []string{text.Line(invalid.Error())}
	}
	if !concerns {
		return allow(warnings...), nil
	}
	d.Stage = g.stage(ctx, l, path, req, d.Roles)
	d.Nameless = d.Stage == scale.Clamping && req.Name == ""
	response, err := inTime(ctx, func() (*admissionv1.AdmissionResponse, error) { return g.admit(ctx, l, req, d) })
	if err != nil {
		klog.V(2).InfoS("The guard could not judge a write in time", "object", klog.KObj(d.Object()), "cause", err)
		response = undecided(d.Roles, l.Enforcer(d.Roles), err)
	}
	response.Warnings = append(response.Warnings, warnings...)
	return response, nil
}

// gather reads a review, and finds its roles. The result has no object if there is nothing to judge.
func (g *Guard) gather(ctx context.Context, l *lookup.Lookup, req *admissionv1.AdmissionRequest) (d scale.Direct, err error) {
	kind, err := l.KindOf(ctx, schema.GroupResource{Group: req.Resource.Group, Resource: req.Resource.Resource})
	if kind == nil {
		return d, err
	}
	w, err := readWrite(req, kind, func(version string) (*workloads.Workload, error) {
		return l.Scaled(ctx, workloads.Key{Kind: kind.GroupKind(), Namespace: req.Namespace, Name: req.Name}, version)
	})
	// Validation, which comes after us, has the better words for a negative count.
	if err != nil || w.Object() == nil || w.Object().Replicas < 0 {
		return d, err
	}
	w.User, w.ViaScale = req.UserInfo.Username, req.SubResource != ""
	d = scale.Direct{Write: w, DryRun: ptr.Deref(req.DryRun, false)}
	d.Autoscaler, d.Collected = g.AutoscalerUsers.Has(w.User), w.User == garbageCollector
	d.Roles, d.Generated, err = l.RolesOf(ctx, d.Write)
	return d, err
}

const garbageCollector = "system:serviceaccount:kube-system:generic-garbage-collector"

// changesNoCount evaluates the expressions that decide membership on the cache, so that an edit of
// something else needs no live read and no turn.
func changesNoCount(ctx context.Context, l *lookup.Lookup, w bounds.Write) bool {
	resolver, err := l.Resolver(ctx)
	if w.ChangesCount() || err != nil {
		return false
	}
	p, err := resolver.Propose(ctx, w)
	return err == nil && len(p.Changes) == 0
}

// checkConfirmation finds fault with a confirmation that a write brings. One that was there before
// does not stand in the way of another edit.
func checkConfirmation(w bounds.Write) *field.Error {
	if w.After == nil || w.Before != nil && maps.Equal(w.Before.Annotations, w.After.Annotations) {
		return nil
	}
	return w.After.CheckConfirmations()
}

func (g *Guard) admit(ctx context.Context, l *lookup.Lookup, req *admissionv1.AdmissionRequest, d scale.Direct) (*admissionv1.AdmissionResponse, error) {
	if changesNoCount(ctx, l, d.Write) {
		return allow(), nil
	} else if req.SubResource != "" {
		whole, err := l.ReadBy(ctx, d.Before, d.Roles...)
		if whole == nil {
			return allow(), err
		}
		d.Before, d.After = whole, d.After.WithContentOf(whole)
	}
	verdict, warnings, err := g.Admitter.Admit(ctx, d)
	if err != nil || d.Stage == scale.Clamping && verdict.Action < bounds.Clamp {
		return allow(), err
	}
	response, err := respond(req, verdict)
	if err != nil {
		return nil, err
	}
	response.Warnings = append(response.Warnings, warnings...)
	return response, nil
}

// readWrite reads a review. A Scale has no labels, so behind gives the object that it stands for.
func readWrite(req *admissionv1.AdmissionRequest, kind *workloads.Kind, behind func(version string) (*workloads.Workload, error)) (w bounds.Write, err error) {
	if req.SubResource != "" {
		var wanted, old autoscalingv1.Scale
		if err := cmp.Or(json.Unmarshal(req.Object.Raw, &wanted), json.Unmarshal(req.OldObject.Raw, &old)); err != nil {
			return w, err
		}
		known, err := behind(old.ResourceVersion)
		if known == nil {
			return w, err
		}
		w.Before, w.After = known.Written(old.Spec.Replicas, old.ResourceVersion), known.Written(wanted.Spec.Replicas, old.ResourceVersion)
		// A custom resource whose field is absent has a negative count in its Scale, or in validating admission 0.
		if old.Spec.Replicas < 0 || old.Spec.Replicas == 0 && known.ResourceVersion == old.ResourceVersion {
			w.Before = known
		}
		return w, err
	}
	if req.Operation != admissionv1.Create {
		if w.Before, err = kind.Parse(req.OldObject.Raw); err != nil {
			return w, err
		}
	}
	if req.Operation == admissionv1.Delete {
		var options metav1.DeleteOptions
		if len(req.Options.Raw) > 0 {
			err = json.Unmarshal(req.Options.Raw, &options)
		}
		w.Orphans = orphans(options, w.Before)
		return w, err
	}
	if w.After, err = kind.Parse(req.Object.Raw); err != nil {
		return w, err
	}
	// This Workload is not shared yet.
	if w.After.Namespace = req.Namespace; w.After.Name == "" {
		w.After.Name = names.SimpleNameGenerator.GenerateName(w.After.GenerateName)
	}
	return w, nil
}

// orphans reports whether a deletion leaves the object's dependents, by kube-apiserver's order of precedence.
func orphans(options metav1.DeleteOptions, w *workloads.Workload) bool {
	if orphan := options.OrphanDependents; orphan != nil { //nolint:staticcheck // kube-apiserver still honours it
		return *orphan
	} else if options.PropagationPolicy != nil {
		return *options.PropagationPolicy == metav1.DeletePropagationOrphan
	}
	return w.Orphans
}

func respond(req *admissionv1.AdmissionRequest, verdict bounds.Verdict) (*admissionv1.AdmissionResponse, error) {
	switch verdict.Action {
	case bounds.Deny:
		return deny(metav1.Status{
			Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: report.NothingChanged + verdict.Message(),
			Details: bounds.Refusal(metav1.StatusDetails{}, verdict.Decision),
		}), nil
	case bounds.Clamp:
		return clamp(req, verdict)
	case bounds.Warn:
		return allow(verdict.AuditMessage()), nil
	default:
		return allow(), nil
	}
}

// clamp lets a write pass with the granted count in place of its own.
func clamp(req *admissionv1.AdmissionRequest, verdict bounds.Verdict) (*admissionv1.AdmissionResponse, error) {
	var object map[string]any
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return nil, err
	}
	switch g := verdict.Group; {
	case req.SubResource != "":
		workloads.SetCount(object, []string{"spec", "replicas"}, verdict.Granted)
	case g.Entry != nil:
		g.Entry.Set(object, verdict.Granted)
	default:
		workloads.SetCount(object, g.Holder.Kind.ReplicasPath, verdict.Granted)
	}
	return changeTo(req, object, verdict.Message())
}

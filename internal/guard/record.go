package guard

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/helm"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// Releases judges Helm's records, and follows what becomes of them.
type Releases interface {
	Gather(context.Context, scale.Release) (scale.Gathered, error)
	Admit(context.Context, scale.Gathered) (scale.Judgement, error)
	End(context.Context, scale.Release) error
	Uninstall(context.Context, scale.Release) error
}

// expanding bounds the memory that records take while they are read.
var expanding = semaphore.NewWeighted(1)

// reviewRecord answers for a Secret in which Helm stores a release. Only the creation of one can be refused.
func (g *Guard) reviewRecord(ctx context.Context, req *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	r, err := g.readRecord(ctx, req)
	switch status := r.Info.Status; {
	case err != nil:
		err = scale.UnreadableError{Cause: err}
	case req.Operation == admissionv1.Create && (status == helm.StatusUpgrading || status == helm.StatusRollingBack):
		return g.reviewPending(ctx, req, r)
	case req.Operation == admissionv1.Create, r.DryRun:
	case req.Operation == admissionv1.Update && status == helm.StatusUninstalling:
		err = g.Releases.Uninstall(ctx, r)
	default:
		err = g.Releases.End(ctx, r)
	}
	if err == nil {
		return allow()
	}
	return unjudged(req, err)
}

// reviewPending sends a record back if it is not judged in time, and a role might refuse one of its writes.
func (g *Guard) reviewPending(ctx context.Context, req *admissionv1.AdmissionRequest, r scale.Release) (response *admissionv1.AdmissionResponse) {
	gathered, err := g.Releases.Gather(ctx, r)
	if err == nil {
		response, err = inTime(ctx, func() (*admissionv1.AdmissionResponse, error) { return g.judgeRecord(ctx, gathered) })
	}
	switch {
	case err == nil:
		return response
	case gathered.Enforcer == nil || isLasting(err):
		return unjudged(req, err)
	}
	// The cause may quote what a manifest has, and is not needed to send the record again.
	return undecided(nil, gathered.Enforcer, errors.New("its release could not be read whole"))
}

// isLasting reports whether a record would fail in the same way if it were sent again.
func isLasting(cause error) bool {
	return errors.As(cause, &scale.UnreadableError{}) || errors.Is(cause, errPanic)
}

func unjudged(req *admissionv1.AdmissionRequest, cause error) *admissionv1.AdmissionResponse {
	klog.V(2).InfoS("The guard could not judge a Helm record", "record", klog.KRef(req.Namespace, req.Name))
	why := "time ran out, or kube-apiserver did not answer"
	if isLasting(cause) {
		why = cause.Error()
	}
	return allow("Plimsoll could not check this Helm release, because " + why + ". Its writes still meet the guard, one by one.")
}

func (g *Guard) readRecord(ctx context.Context, req *admissionv1.AdmissionRequest) (r scale.Release, err error) {
	installed, _ := g.Webhooks.Installed()
	r = scale.Release{Record: &helm.Record{}, Secret: req.Namespace + "/" + req.Name, Writer: req.UserInfo, DryRun: ptr.Deref(req.DryRun, false)}
	r.Guarded = func(name string) bool {
		namespace, err := g.Lookups.In(name, lookup.Cached).Namespace(ctx)
		return err != nil || !namespace.Terminating && installed.Sees(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: namespace.Labels}})
	}
	raw := req.Object.Raw
	if req.Operation == admissionv1.Delete {
		raw = req.OldObject.Raw
	}
	var secret corev1.Secret
	if json.Unmarshal(raw, &secret) != nil {
		return r, errors.New("it is not a Secret")
	} else if expanding.Acquire(ctx, 1) != nil {
		return r, errors.New("too many others are being read")
	}
	defer expanding.Release(1)
	record, err := helm.Read(secret.Data["release"])
	if err == nil {
		r.Record = record
	}
	return r, err
}

func (g *Guard) judgeRecord(ctx context.Context, r scale.Gathered) (*admissionv1.AdmissionResponse, error) {
	j, err := g.Releases.Admit(ctx, r)
	if err != nil {
		return nil, err
	}
	for i, warning := range j.Warnings {
		j.Warnings[i] = text.Line("Helm release " + r.ID() + ": " + warning)
	}
	if len(j.Refusals) == 0 {
		return allow(j.Warnings...), nil
	}
	message := "Plimsoll refuses this upgrade of release " + r.ID() + ". No hook was run, and nothing was changed."
	if r.IsRollback() {
		message = "Plimsoll refuses this rollback of release " + r.ID() + ". No hook was run, and nothing was changed. After a failed upgrade, the release stays failed."
	}
	return deny(metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message + "\n" + strings.Join(j.Refusals, "\n")}), nil
}

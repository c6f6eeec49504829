package guard

// This file is about the calls that one write causes: who has made each, and which of them judges it.

import (
	"context"
	"net/http"
	"path"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// Webhooks has the guard's webhook configurations.
type Webhooks interface {
	Installed() (_ webhooks.Installed, current bool)
	Reread(context.Context) error
	ClampsChanged() time.Time
}

const secretHeader = "Plimsoll-Secret"

// HideSecret moves the secret from a review's path to a header, which no filter logs or audits. The guard expects it there.
func HideSecret(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Set(secretHeader, path.Base(r.URL.Path))
	r.URL.Path, r.URL.RawPath = path.Dir(r.URL.Path), ""
	r.RequestURI = r.URL.RequestURI()
	return r
}

// authenticate gives the HTTP status for a caller. kube-apiserver may use a new secret before this replica's watch has it.
func (g *Guard) authenticate(ctx context.Context, path webhooks.Path) int {
	accepted := func() bool {
		installed, _ := g.Webhooks.Installed()
		return installed.Of(path.Route).Accepts(path.Secret, g.Lookups.Clock.Now())
	}
	if accepted() {
		return http.StatusOK
	}
	switch err := g.Webhooks.Reread(ctx); {
	case accepted():
		return http.StatusOK
	case err != nil:
		klog.V(2).InfoS("The guard could not check a caller's secret", "cause", err)
		return http.StatusServiceUnavailable
	}
	return http.StatusUnauthorized
}

// judgedElsewhere reports whether a write that the chart's webhook has sent is surely sent by the list's too. That call
// judges it then, and fails the write if it is not answered. Two judgements would report twice, and race for the ledger.
func (g *Guard) judgedElsewhere(ctx context.Context, l *lookup.Lookup, path webhooks.Path, req *admissionv1.AdmissionRequest) bool {
	installed, current := g.Webhooks.Installed()
	return path.Route == webhooks.RouteOpen && current && path.Detail == installed.Validating.Digest() && lists(ctx, l, installed.Validating, req)
}

// clampsSettle is how long after a change to the list of clamped objects a write may still have been sent by the earlier one.
const clampsSettle = 2 * time.Second

// stage tells a write that has been sent to be clamped, and has another count all the same, from one that has not.
func (g *Guard) stage(ctx context.Context, l *lookup.Lookup, path webhooks.Path, req *admissionv1.AdmissionRequest, roles []*plimsoll.ScalingRole) scale.Stage {
	installed, _ := g.Webhooks.Installed()
	switch {
	case path.Route == webhooks.RouteClamp:
		return scale.Clamping
	case installed.Mutating == nil, !slices.ContainsFunc(roles, func(r *plimsoll.ScalingRole) bool { return r.Spec.DirectWrites == plimsoll.DirectWritesClamp }):
		return scale.Final
	case g.Lookups.Clock.Since(g.Webhooks.ClampsChanged()) < clampsSettle, !lists(ctx, l, installed.Mutating, req):
		return scale.Unoffered
	}
	return scale.Final
}

func lists(ctx context.Context, l *lookup.Lookup, config *webhooks.Config, req *admissionv1.AdmissionRequest) bool {
	namespace, err := l.Namespace(ctx)
	if err != nil {
		return false
	}
	listed, _ := config.Lists(ctx, req, namespace.Labels)
	return listed
}

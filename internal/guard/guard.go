// Package guard is the admission webhook that puts direct writes to the same decision as a
// Scaler's, and checks roles and autoscalers as they are written.
package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

const (
	// maxReview holds two objects of the largest size that kube-apiserver accepts.
	maxReview   = 7 << 20
	largeReview = 512 << 10
	// defaultTimeout is for a caller that names none. kube-apiserver always does.
	defaultTimeout = 10 * time.Second
)

var largeReviews = semaphore.NewWeighted(8)

// Guard answers AdmissionReviews.
type Guard struct {
	Lookups  *lookup.Lookups
	Admitter interface {
		Admit(context.Context, scale.Direct) (verdict bounds.Verdict, warnings []string, err error)
	}
	Events      interface{ Event(report.Event) }
	Autoscalers interface {
		CheckerIn(ctx context.Context, namespace string) (findings.Checker, error)
	}
	Releases        Releases
	Webhooks        Webhooks
	AutoscalerUsers sets.Set[string]
}

// ServeHTTP answers with an HTTP error when it cannot tell whether a write is any of its
// business, so that the webhook's failurePolicy decides.
func (g *Guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := webhooks.ParsePath(r.URL.Path + "/" + r.Header.Get(secretHeader))
	ctx, cancel := context.WithTimeout(r.Context(), timeToAnswer(r, path))
	defer cancel()
	if code := g.authenticate(ctx, path); code != http.StatusOK {
		http.Error(w, http.StatusText(code), code)
		return
	}
	// Reviews pass none of the server's limits on requests in flight, so large ones are read in turns.
	// The turn ends before the decision, which may wait for kube-apiserver.
	var turn int64
	if r.ContentLength < 0 || r.ContentLength > largeReview {
		if turn = 1; largeReviews.Acquire(ctx, turn) != nil {
			http.Error(w, "too many large reviews are under way", http.StatusServiceUnavailable)
			return
		}
	}
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review)
	if largeReviews.Release(turn); err != nil || review.Request == nil {
		http.Error(w, fmt.Sprintf("the body is not an AdmissionReview with a request, of at most %d bytes: %v", maxReview, err), http.StatusBadRequest)
		return
	}
	req := review.Request
	response, err := g.review(ctx, path, req)
	if err != nil {
		klog.ErrorS(err, "The guard could not judge a write", "resource", req.Resource.Resource, "object", klog.KRef(req.Namespace, req.Name))
		http.Error(w, "the guard cannot judge this write now", http.StatusServiceUnavailable)
		return
	}
	response.UID = req.UID
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}); err != nil {
		klog.ErrorS(err, "The guard's answer could not be sent")
	}
}

func (g *Guard) review(ctx context.Context, path webhooks.Path, req *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	switch group := req.Resource.Group; {
	case path.Route == webhooks.RouteProbe:
		return allow(), nil
	case path.Route == webhooks.RouteRedirect:
		return g.redirect(ctx, req)
	case group == "" && req.Resource.Resource == "secrets":
		return g.reviewRecord(ctx, req), nil
	case group == plimsoll.GroupVersion.Group:
		if req.Namespace != "" {
			if namespace, err := g.Lookups.In(req.Namespace, lookup.Cached).Namespace(ctx); err == nil && namespace.Terminating {
				return allow(), nil
			}
		}
		response, err := reviewRole(req)
		if err == nil && response.Allowed {
			g.reportBreakGlass(req)
			g.expect(req)
		}
		return response, err
	case group == findings.HPAKind.Group, group == findings.ScaledObjectKind.Group:
		return g.reviewAutoscaler(ctx, req), nil
	default:
		return g.reviewWorkload(ctx, path, req)
	}
}

func allow(warnings ...string) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Allowed: true, Warnings: warnings}
}

// changeTo lets a write pass with another object in place of its own.
func changeTo(req *admissionv1.AdmissionRequest, object map[string]any, warnings ...string) (*admissionv1.AdmissionResponse, error) {
	changed, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	response := admission.PatchResponseFromRaw(req.Object.Raw, changed).WithWarnings(warnings...)
	return &response.AdmissionResponse, response.Complete(admission.Request{AdmissionRequest: *req})
}

func deny(status metav1.Status) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Result: &status}
}

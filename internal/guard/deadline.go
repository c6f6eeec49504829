package guard

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// Unless a write is on the list, kube-apiserver takes silence for consent. So the guard gives itself a deadline
// well inside the webhook's timeout, and what it has not decided by then it asks the caller to send again.

// timeToAnswer is two thirds of the chart's timeout, going by the one that a review names. The rest is for the network, and
// for a process that is short of CPU.
func timeToAnswer(r *http.Request, path webhooks.Path) time.Duration {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		timeout = defaultTimeout
	}
	return path.ChartTimeout(timeout) * 2 / 3
}

var errPanic = errors.New("the guard has a fault, which its log shows")

// inTime returns what decide does, or an error as soon as ctx ends, whether or not decide heeds that.
func inTime(ctx context.Context, decide func() (*admissionv1.AdmissionResponse, error)) (*admissionv1.AdmissionResponse, error) {
	type result struct {
		response *admissionv1.AdmissionResponse
		err      error
	}
	done := make(chan result, 1)
	go func() {
		// Only the server's own goroutines are recovered for us.
		defer func() {
			if cause := recover(); cause != nil {
				klog.ErrorS(nil, "The guard panicked", "cause", cause, "stack", string(debug.Stack()))
				done <- result{err: errPanic}
			}
		}()
		response, err := decide()
		done <- result{response, err}
	}()
	select {
	case r := <-done:
		return r.response, r.err
	case <-ctx.Done():
		return nil, errors.New("time ran out")
	}
}

// undecided answers a write that could not be judged under some roles. role is the one that may refuse it, or nil.
func undecided(roles []*plimsoll.ScalingRole, role *plimsoll.ScalingRole, cause error) *admissionv1.AdmissionResponse {
	why := text.Truncate(text.Line(cause.Error()), 500)
	if role == nil {
		report.CountUndecided(client.ObjectKeyFromObject(roles[0]), report.UndecidedPassed)
		return allow(fmt.Sprintf("Plimsoll could not check this write against role %s in time (%s). It passes, since the role only reports.", roles[0].Name, why))
	}
	report.CountUndecided(client.ObjectKeyFromObject(role), report.UndecidedRetry)
	// client-go tries ten more times. Spread out, those outlast a burst, and do not come as another.
	retryAfter := 1
	if scale.IsBusy(cause) {
		retryAfter += rand.IntN(16)
	}
	return deny(apierrors.NewTooManyRequests(
		fmt.Sprintf("Plimsoll could not check this write against role %s in time (%s). Send it again.", role.Name, why), retryAfter).ErrStatus)
}

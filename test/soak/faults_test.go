//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// maxPause is the longest that a replica is paused.
const maxPause = 3 * time.Second

type outage struct{ start, end time.Time }

// injectFaults spreads the faults over the requests, one at a time, and returns when both are done.
func (r *run) injectFaults(random *rand.Rand) map[string]int {
	ctx, c := r.Context(), r.cluster
	revive := func(downSince time.Time) {
		r.check(persist(ctx, func() error { return c.StartReplicas(ctx) }))
		// A call that began just before may still get no answer.
		r.outages = append(r.outages, outage{downSince, time.Now().Add(time.Second)})
	}
	kinds := []struct {
		name   string
		inject func(*cluster.Replica)
	}{
		{"lost answer", r.loseAnswers},
		{"pause", func(replica *cluster.Replica) {
			replica.Signal(syscall.SIGSTOP)
			time.Sleep(maxPause/3 + time.Duration(random.Int64N(int64(maxPause*2/3))))
			replica.Signal(syscall.SIGCONT)
		}},
		{"later denial", func(*cluster.Replica) { r.denyLater() }},
		{"slow kube-apiserver", func(*cluster.Replica) { r.slowAPIServer(random) }},
		{"killed replica", (*cluster.Replica).Kill},
		{"killed leader", func(*cluster.Replica) {
			leader, err := c.Leader(ctx)
			r.check(err)
			leader.Kill()
		}},
		{"kube-apiserver restart", func(*cluster.Replica) { r.check(c.RestartAPIServer(ctx)) }},
		{"no replica", func(*cluster.Replica) {
			c.KillReplicas()
			time.Sleep(maxPause)
		}},
	}
	made, start := map[string]int{}, time.Now()
	for i := range *faults + 1 {
		due := *requests * int64(i+1) / int64(*faults+1)
		r.check(persist(ctx, func() error {
			// A leader that cannot renew its Lease exits, and a kubelet would start it again.
			if !c.Replicas[0].Running() || !c.Replicas[1].Running() {
				revive(time.Now().Add(-time.Second))
			}
			if n := r.answered.Load(); n < due {
				return fmt.Errorf("requests have stalled at %d", n)
			}
			return nil
		}))
		if i == *faults {
			break
		}
		// Every kind comes once. The last faults end no process, so that a leak has time to show.
		kind := kinds[[]int{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7}[random.IntN(13)]]
		if i < len(kinds) {
			kind = kinds[i]
		} else if i >= *faults*9/10 {
			kind = kinds[i%3]
		}
		began := time.Now()
		kind.inject(c.Replicas[random.IntN(len(c.Replicas))])
		if made[kind.name]++; kind.name != "lost answer" && kind.name != "later denial" {
			revive(began)
		}
		if (i+1)%20 == 0 {
			r.Logf("%d faults and %d requests in %s", i+1, r.answered.Load(), time.Since(start).Round(time.Second))
		}
	}
	return made
}

// loseAnswers lets a few of a replica's writes reach kube-apiserver, and drops what comes back.
func (r *run) loseAnswers(replica *cluster.Replica) {
	const losses = 5
	var lost atomic.Int32
	replica.Intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
		write := req.Method == http.MethodPut && (strings.HasSuffix(req.URL.Path, "/scale") || strings.Contains(req.URL.Path, "/ledgers/"))
		if !write || lost.Add(1) > losses {
			apiserver.ServeHTTP(w, req)
			return
		}
		apiserver.ServeHTTP(httptest.NewRecorder(), req)
		panic(http.ErrAbortHandler)
	})
	defer replica.Intercept(nil)
	r.check(persist(r.Context(), func() error {
		if lost.Load() < losses && replica.Running() {
			return fmt.Errorf("the replica has made only %d writes", lost.Load())
		}
		return nil
	}))
}

// denyLater has a validating webhook deny some of the writes that Plimsoll has passed or made.
func (r *run) denyLater() {
	const reviews = 40
	var reviewed atomic.Int32
	url, err := r.cluster.ServeTLS(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		if reviewed.Add(1)%2 == 0 {
			return admission.Allowed("")
		}
		return admission.Errored(http.StatusUnprocessableEntity, errors.New("a later webhook objects"))
	})})
	r.check(err)
	webhook := &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "later"},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "later.test.plimsoll.io", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &url, CABundle: r.cluster.Admin.CAData},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"statefulsets", "statefulsets/scale", "searches"}},
			}},
		}},
	}
	ctx := r.Context()
	r.check(persist(ctx, func() error { return client.IgnoreAlreadyExists(r.admin.Create(ctx, webhook)) }))
	r.check(persist(ctx, func() error {
		if n := reviewed.Load(); n < reviews {
			return fmt.Errorf("the later webhook has seen only %d writes", n)
		}
		return client.IgnoreNotFound(r.admin.Delete(ctx, webhook))
	}))
}

// slowAPIServer lets kube-apiserver run only in short bursts for a while.
func (r *run) slowAPIServer(random *rand.Rand) {
	server := r.cluster.APIServer()
	for end := time.Now().Add(maxPause); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		server.Signal(syscall.SIGSTOP)
		time.Sleep(time.Duration(random.Int64N(int64(600 * time.Millisecond))))
		server.Signal(syscall.SIGCONT)
	}
}

//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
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

func (o outage) overlaps(start, end time.Time) bool { return end.After(o.start) && start.Before(o.end) }

// revive starts the replicas that have ended, and notes that the guard may not have answered since some time.
func (r *run) revive(downSince time.Time) {
	r.check(persist(r.Context(), func() error { return r.cluster.StartReplicas(r.Context()) }))
	// A call that began just before may still get no answer.
	r.outages = append(r.outages, outage{downSince, time.Now().Add(time.Second)})
}

type fault struct {
	name string
	// weight is how often it is chosen, and silences is set if it may keep the guard from answering all the while.
	weight   int
	silences bool
	inject   func(*cluster.Replica)
}

// faults lists every kind. The first three end no process.
func (r *run) faults(random *rand.Rand) []fault {
	ctx, c := r.Context(), r.cluster
	pause := func(replicas ...*cluster.Replica) {
		for _, replica := range replicas {
			replica.Signal(syscall.SIGSTOP)
			defer replica.Signal(syscall.SIGCONT)
		}
		time.Sleep(maxPause/3 + time.Duration(random.Int64N(int64(maxPause*2/3))))
	}
	return []fault{
		{"lost answer", 4, false, r.loseAnswers},
		{"pause", 4, true, func(replica *cluster.Replica) { pause(replica) }},
		{"later denial", 4, false, func(*cluster.Replica) { r.denyLater() }},
		{"later delay", 4, false, func(*cluster.Replica) { defer r.delayLater()(); time.Sleep(2 * maxPause) }},
		{"slow kube-apiserver", 4, true, func(*cluster.Replica) { r.slowAPIServer(random) }},
		{"killed replica", 4, true, (*cluster.Replica).Kill},
		{"killed leader", 2, true, func(*cluster.Replica) {
			leader, err := c.Leader(ctx)
			r.check(err)
			leader.Kill()
		}},
		{"kube-apiserver restart", 1, true, func(*cluster.Replica) { r.check(c.RestartAPIServer(ctx)) }},
		{"every replica killed", 2, true, func(*cluster.Replica) {
			c.KillReplicas()
			time.Sleep(maxPause)
		}},
		{"every replica paused", 2, true, func(*cluster.Replica) { pause(c.Replicas...) }},
		{"etcd restored", 1, false, func(*cluster.Replica) { r.restoreEtcd(random) }},
		{"backup restored", 1, false, func(*cluster.Replica) { r.restoreBackup(random) }},
	}
}

// injectFaults spreads the faults over the requests, one at a time, and returns when both are done.
func (r *run) injectFaults(random *rand.Rand) map[string]int {
	ctx, c, kinds := r.Context(), r.cluster, r.faults(random)
	var weighted []fault
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	made, start := map[string]int{}, time.Now()
	for i := range *faults + 1 {
		due := *requests * int64(i+1) / int64(*faults+1)
		r.check(persist(ctx, func() error {
			// A leader that cannot renew its Lease exits, and a kubelet would start it again.
			if !c.Replicas[0].Running() || !c.Replicas[1].Running() {
				r.revive(time.Now().Add(-time.Second))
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
		kind := weighted[random.IntN(len(weighted))]
		if i < len(kinds) {
			kind = kinds[i]
		} else if i >= *faults*9/10 {
			kind = kinds[i%3]
		}
		began := time.Now()
		kind.inject(c.Replicas[random.IntN(len(c.Replicas))])
		if made[kind.name]++; kind.silences {
			r.revive(began)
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

// hookLater has a validating webhook answer the writes to workloads that a condition picks, until its result is called.
func (r *run) hookLater(condition string, answer func() admission.Response) (remove func()) {
	url, err := r.cluster.ServeTLS(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return answer() })})
	r.check(err)
	webhook := &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "later"},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "later.soak.example", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig:    admissionregistrationv1.WebhookClientConfig{URL: &url, CABundle: r.cluster.Admin.CAData},
			MatchConditions: []admissionregistrationv1.MatchCondition{{Name: "some", Expression: condition}},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"statefulsets", "statefulsets/scale", "searches"}},
			}},
		}},
	}
	ctx := r.Context()
	r.check(persist(ctx, func() error { return client.IgnoreAlreadyExists(r.admin.Create(ctx, webhook)) }))
	return func() {
		r.check(persist(ctx, func() error { return client.IgnoreNotFound(r.admin.Delete(ctx, webhook)) }))
	}
}

// denyLater denies some of the writes that Plimsoll has passed or made.
func (r *run) denyLater() {
	const reviews = 40
	var reviewed atomic.Int32
	defer r.hookLater("true", func() admission.Response {
		if reviewed.Add(1)%2 == 0 {
			return admission.Allowed("")
		}
		return admission.Errored(http.StatusUnprocessableEntity, errors.New("a later webhook objects"))
	})()
	r.check(persist(r.Context(), func() error {
		if n := reviewed.Load(); n < reviews {
			return fmt.Errorf("the later webhook has seen only %d writes", n)
		}
		return nil
	}))
}

// delayLater holds up the steps up of the role pair, whose groups are often alone, until its result is called.
func (r *run) delayLater() (remove func()) {
	const stepUp = "request.operation == 'UPDATE' && request.name.startsWith('pair-') && object.spec.?replicas.orValue(0) > oldObject.spec.?replicas.orValue(0)"
	return r.hookLater(stepUp, func() admission.Response {
		time.Sleep(time.Second)
		return admission.Allowed("")
	})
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

//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/outage"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

var bursts = flag.Int("bursts", 1, "How many bursts of bad writes to send beside busy processors.")

// awaitListed waits until a role is held while Plimsoll is down.
func (s space) awaitListed(role string) {
	s.Helper()
	s.awaitCondition(role, "Guarded", "True/Covered")
}

// neverPasses asks for a bad count again and again until stop is called. It is a dry run.
func (s space) neverPasses(name string, replicas int32) (stop func()) {
	target := scaleclient.New(env.Admin).StatefulSet(s.ns, name)
	target.Query = "dryRun=All"
	ctx, cancel := context.WithCancel(context.Background())
	var asking sync.WaitGroup
	asking.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
			if target.Set(ctx, replicas).Err == nil {
				s.Errorf("a count of %d passed at %s", replicas, time.Now().Format(time.StampMilli))
				return
			}
		}
	})
	return func() { cancel(); asking.Wait() }
}

func TestWhatPassesWhileNoReplicaAnswers(t *testing.T) {
	s := apart(t, cluster.Options{CRDs: cluster.SearchCRD, Values: []string{cluster.SearchValues}})
	closed := alone(t)
	s.check(outage.Prepare(s.try))
	closed.groups(5)
	closed.role("floor: 3")
	closed.awaitListed("r")
	checkExemptWriters := alone(t).exemptWriters()
	s.check(env.Install(t.Context(), "guard: {timeoutSeconds: 1}"))
	s.eventually(func() error {
		return differ("", strings.Trim(s.kubectl("get validatingwebhookconfiguration plimsoll -o jsonpath={.webhooks[*].timeoutSeconds}"), "13 "))
	})

	for _, r := range env.Replicas {
		r.Signal(syscall.SIGSTOP)
	}
	closed.refused("scale sts/a --replicas=1", "needs-an-answer", "no-answer-from-plimsoll/so-nothing-was-changed", "plimsoll.io/confirm-scale")
	closed.hasCounts(5)
	env.KillReplicas()
	checkExemptWriters()
	if wrong := outage.Check(s.try); len(wrong) > 0 {
		t.Error(strings.Join(wrong, "\n"))
	}
	err := env.Kube.AppsV1().StatefulSets(s.ns).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "role=careful"})
	s.contains(fmt.Sprint(err), "no-answer-from-plimsoll")

	t.Log("A change of whenDown waits for Plimsoll, and leaves the namespaces that fail closed as they are.")
	s.check(env.Install(t.Context(), "guard: {whenDown: Pass, failClosedNamespaces: ["+closed.ns+"]}"))
	s.refused("scale sts/bounded --replicas=1", "no-answer-from-plimsoll")
	s.restart()
	s.awaitCondition("bounded", "Guarded", "True/", "while Plimsoll is up")
	s.eventually(func() error {
		return differ(false, strings.Contains(s.kubectl("get validatingwebhookconfiguration plimsoll -o json"), s.ns+"/bounded"))
	})
	env.KillReplicas()
	s.kubectl("scale sts/bounded --replicas=1")
	closed.refused("scale sts/a --replicas=1", "so-nothing-was-changed")
	closed.refused("create deployment new --image=none", "so-nothing-was-created")
}

func TestNoBadWriteOfABurstIsStored(t *testing.T) {
	s := alone(t)
	const groups = 300
	name := s.manyPools(groups, 3, "hardLimit: 1000, groupRules: [{match: 'true', floor: 3}]")

	s.check(cluster.KeepBusy(t.Context(), runtime.NumCPU()))
	client := scaleclient.New(env.Admin)
	for range *bursts {
		var mu sync.Mutex
		answers := map[int]int{}
		atOnce(groups, func(i int) {
			code := client.Of("test.plimsoll.io/v1", "pools", s.ns, name(i)).Set(t.Context(), []int32{1, 400}[i%2]).Code
			mu.Lock()
			defer mu.Unlock()
			answers[code]++
		})
		t.Log("answers by status:", answers)
		s.equal(0, answers[http.StatusOK])
		s.equal(strings.Repeat("3 ", groups), s.kubectl("get pools -o jsonpath={.items[*].spec.size.wanted}")+" ")
	}
}

//go:build pods

package pods

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// pending makes a StatefulSet with a role, whose count can change many times a second at no cost
// to the node: its first pod is never scheduled, so no other is made.
func (s space) pending(name string) {
	s.Helper()
	s.apply(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {schedulingGates: [{name: never}], containers: [{name: main, image: none}]}
`, name)
	s.role(name, "floor: 1")
}

// repeat makes each request over and over, side by side, until stop. An error fails the test.
func (s space) repeat(requests ...func() error) (stop func()) {
	var done atomic.Bool
	var count atomic.Int64
	var running sync.WaitGroup
	for _, request := range requests {
		running.Go(func() {
			for last := false; !last; count.Add(1) {
				last = done.Load()
				if err := request(); err != nil {
					s.Error(err)
					return
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		done.Store(true)
		running.Wait()
		s.Log(count.Load(), "requests")
	})
	s.Cleanup(stop)
	return stop
}

// writer returns a request that changes the count of a pending StatefulSet through its Scaler. A
// failure that is excused must have left the count as it was.
func (s space) writer(name string, excused func(scaleclient.Answer) bool) func() error {
	scaler, count := s.scaler(name), s.scaler(name).Get(s.Context()).Spec.Replicas
	return func() error {
		answer := scaler.Set(s.Context(), 3-count)
		switch {
		case answer.Err == nil:
			count = 3 - count
			return differ(count, answer.Spec.Replicas)
		case excused == nil || !excused(answer):
			return fmt.Errorf("a write failed with %d: %w", answer.Code, answer.Err)
		}
		s.Log("a write was lost:", answer.Err)
		scale, err := env.Kube.AppsV1().StatefulSets(s.ns).GetScale(s.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return differ(count, scale.Spec.Replicas)
	}
}

// crowd returns requests for two writers, a reader, and a direct write that the guard must refuse.
// It adds writes to a Scaler that does not exist. They are answered fastest, so that some write is
// nearly always on its way.
func (s space) crowd(excused func(scaleclient.Answer) bool) []func() error {
	scaler, absent, direct := s.scaler("a"), s.scaler("absent"), scaleclient.New(env.Admin).StatefulSet(s.ns, "guarded")
	quick := func() error {
		answer := absent.Set(s.Context(), 1)
		if excused != nil && excused(answer) {
			s.Log("a write was lost:", answer.Err)
		} else if answer.Code != http.StatusNotFound {
			return fmt.Errorf("a write got %d in place of 404: %w", answer.Code, answer.Err)
		}
		return nil
	}
	return []func() error{
		s.writer("a", excused), s.writer("b", excused), quick, quick, quick, quick,
		func() error { return scaler.Get(s.Context()).Err },
		func() error { return mentions(fmt.Sprint(direct.Set(s.Context(), 0).Err), "floor of 1") },
	}
}

// roll returns once no pod from before the change is left.
func (r release) roll(change func()) {
	r.Helper()
	old := r.awaitRest()
	change()
	r.kubectl("wait --timeout=3m --for=delete pod/" + old[0].Name + " pod/" + old[1].Name)
	r.awaitPods(replicaLabel, 2)
}

const withoutHTTP2 = "extraArgs: [" + shortLease + ", --disable-http2-serving]"

// Each upgrade shows how the replicas behave that it takes away: first those of the default values,
// and then those that speak only HTTP/1.1.
func TestRollingRestart(t *testing.T) {
	s, own := begin(t), plimsoll(t)
	for _, name := range []string{"a", "b", "guarded"} {
		s.pending(name)
	}

	s.kubectl("wait scalingroles --all --timeout=3m --for=condition=Guarded")

	t.Log("By default, nothing fails but a write that crosses a GOAWAY.")
	stop := s.repeat(s.crowd(scaleclient.Answer.CrossedGoAway)...)
	own.roll(func() { own.install(withoutHTTP2) })
	stop()

	t.Log("Without HTTP/2, nothing fails.")
	stop = s.repeat(s.crowd(nil)...)
	own.roll(func() { own.install() })
	stop()
}

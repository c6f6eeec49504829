//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// throughEach returns a client for each replica.
func (s space) throughEach(as *rest.Config) (clients []scaleclient.Client) {
	for _, r := range env.Replicas {
		config, err := r.Direct(s.Context(), as)
		s.check(err)
		clients = append(clients, scaleclient.New(config))
	}
	return clients
}

// watchSum follows the sum of the groups' counts. The result gives the least and the
// most that it has been, in every state up to the time of the call.
func (s space) watchSum() func() (least, most int) {
	list := &unstructured.UnstructuredList{}
	if list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("StatefulSetList")); s.counted {
		list.SetGroupVersionKind(searchKind.GroupVersion().WithKind("SearchList"))
	}
	s.check(admin.List(s.Context(), list, client.InNamespace(s.ns)))
	w, err := admin.Watch(s.Context(), list, client.InNamespace(s.ns), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	s.check(err)
	counts := map[string]int{}
	note := func(obj *unstructured.Unstructured) (sum int) {
		replicas, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
		counts[obj.GetName()] = int(replicas)
		for _, set := range nodeSetsOf(obj) {
			counts[set.name] = set.replicas
		}
		for _, n := range counts {
			sum += n
		}
		return sum
	}
	for _, obj := range list.Items {
		note(&obj)
	}
	done := make(chan []int, 1)
	go func() {
		defer w.Stop()
		var sums []int
		for event := range w.ResultChan() {
			obj, ok := event.Object.(*unstructured.Unstructured)
			if !ok {
				break
			}
			if sums = append(sums, note(obj)); obj.GetAnnotations()["end"] != "" {
				done <- sums
				return
			}
		}
		close(done)
	}()
	return func() (int, int) {
		s.patch(&list.Items[0], "metadata: {annotations: {end: here}}")
		sums, ok := <-done
		if !ok {
			s.Fatal("the watch ended early")
		}
		return slices.Min(sums), slices.Max(sums)
	}
}

// race has many clients ask for random counts, through both replicas, and returns the range
// of the sum. The role allows 6 to 10.
func (s space) race(requests int) (least, most int) {
	s.groups(2, 2, 2, 2)
	s.role("floor: 6, hardLimit: 10")
	sum, clients := s.watchSum(), append(s.throughEach(asEditor), s.throughEach(asHPA)...)
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for range requests / 12 {
				target, ask := clients[i%4].Scaler(s.ns, string(rune('a'+random.IntN(4)))), scaleclient.Target.Set
				if i%4 >= 2 {
					ask = scaleclient.Target.Update
				}
				answer := ask(target, s.Context(), random.Int32N(2)*random.Int32N(9))
				if answer.Code != http.StatusOK && answer.Code != http.StatusForbidden && (answer.Code != http.StatusConflict || i%4 < 2) {
					s.Errorf("client %d got %d: %v", i, answer.Code, answer.Err)
				}
			}
		})
	}
	wg.Wait()
	return sum()
}

func TestSumHoldsUnderRaces(t *testing.T) {
	s := alone(t)
	least, most := s.race(600)
	s.equal([]int{6, 10}, []int{least, most})
}

// The same race must fail once reservations are taken out, or it would show nothing.
func TestSumBreaksWithoutReservations(t *testing.T) {
	s := alone(t)
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/ledgers") {
			apiserver.ServeHTTP(w, r)
			return
		}
		// The ledger's write seems to succeed, and stores nothing.
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "internal.plimsoll.io/v1alpha1", "kind": "Ledger", "metadata": {"namespace": %q, "name": "r"}}`, s.ns)
	})
	if least, most := s.race(600); least >= 6 && most <= 10 {
		t.Errorf("the sum stayed between %d and %d", least, most)
	}
}

func TestOneOfTwoAtOnceIsGranted(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("floor: 3")
	sum, clients := s.watchSum(), s.throughEach(asEditor)
	for range 10 {
		var granted atomic.Int32
		var wg sync.WaitGroup
		for i, name := range []string{"a", "b"} {
			wg.Go(func() { granted.Add(clients[i].Scaler(s.ns, name).Set(t.Context(), 1).Spec.Replicas) })
		}
		wg.Wait()
		s.equal(int32(3), granted.Load())
		s.grants("a", 2, 2)
		s.grants("b", 2, 2)
	}
	least, _ := sum()
	s.equal(3, least)
}

func TestRequestsThatFitAreNotTurnedAway(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2, 2, 2)
	s.role("floor: 4, hardLimit: 12")
	clients := s.throughEach(asEditor)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for n := range int32(10) {
				// Any mix of these counts fits exactly.
				want := 1 + n%2*2
				if answer := clients[i/4].Scaler(s.ns, string(rune('a'+i%4))).Set(t.Context(), want); answer.Err != nil || answer.Spec.Replicas != want {
					t.Errorf("asked for %d, got %d: %v %s", want, answer.Spec.Replicas, answer.Err, answer.Warning)
				}
			}
		})
	}
	wg.Wait()
}

func TestLateWriteOfAPausedRequestFails(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("floor: 3")
	held, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/statefulsets/a/scale") {
			once.Do(func() { close(held); <-release })
		}
		apiserver.ServeHTTP(w, r)
	})
	clients := s.throughEach(asEditor)
	slow := make(chan scaleclient.Answer)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		slow <- clients[0].Scaler(s.ns, "a").Set(ctx, 1)
	}()
	<-held
	var stored ledger.Ledger
	s.check(s.get("r", &stored))
	s.equal([]int32{1}, stored.Version("a").Reserved)
	// Plimsoll cannot tell a slow request from a dead one, so it makes the write impossible.
	answer := clients[1].Scaler(s.ns, "b").Set(t.Context(), 1)
	close(release)
	s.check(answer.Err)
	s.equal([]int32{1, 2}, []int32{answer.Spec.Replicas, (<-slow).Spec.Replicas})
	s.hasCounts(2, 1)
}

func TestAbandonedReservationOnAZeroIsReleased(t *testing.T) {
	s := parallel(t)
	s.groups(1, 0)
	s.role("hardLimit: 3")
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/statefulsets/b/scale") {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		apiserver.ServeHTTP(w, r)
	})
	s.fails(s.scaler("b").Set(t.Context(), 2), http.StatusServiceUnavailable, "may or may not have been written")
	s.grants("a", 3, 3)
	s.hasCounts(3, 0)
}

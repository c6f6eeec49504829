//go:build bench

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

var rounds = flag.Int("rounds", 1000, "How many requests each median is taken of. Paced ones get a fifth of that.")

// pace is the pause before a paced request. Back to back, processors and kube-apiserver's watch
// caches are always awake, which they are not for a real client.
const pace = 60 * time.Millisecond

// probe makes one request, checks its answer, and returns how long it took.
type probe func() time.Duration

// medians runs the probes back to back, in rounds that each have a new order, and gives milliseconds.
func medians(probes ...probe) []float64 { return mediansOf(*rounds, 0, probes) }

func mediansOf(n int, pause time.Duration, probes []probe) []float64 {
	samples, warmUp := make([][]time.Duration, len(probes)), n/10
	for range warmUp + n {
		for _, i := range rand.Perm(len(probes)) {
			time.Sleep(pause)
			samples[i] = append(samples[i], probes[i]())
		}
	}
	result := make([]float64, len(probes))
	for i := range samples {
		result[i] = slices.Sorted(slices.Values(samples[i][warmUp:]))[n/2].Seconds() * 1000
	}
	return result
}

// row is something to measure, with the most that it should take of the baseline's time.
type row struct {
	measure string
	probe   probe
	target  float64
}

// compare measures some rows in turns with their baseline, first paced and then back to back.
func (r *rig) compare(against string, baseline probe, rows ...row) {
	probes := []probe{baseline}
	for _, row := range rows {
		probes = append(probes, row.probe)
	}
	paced, rapid := mediansOf(*rounds/5, pace, probes), medians(probes...)
	for i, row := range rows {
		ratio(row.measure, rapid[i+1], rapid[0], row.target, against)
		ratio("    paced", paced[i+1], paced[0], row.target, against)
	}
}

func (r *rig) get(target scaleclient.Target) probe {
	return func() time.Duration {
		start := time.Now()
		r.check(target.Get(r.Context()).Err)
		return time.Since(start)
	}
}

// put reads as an HPA does, and times the write alone.
func (r *rig) put(target scaleclient.Target, next func(current int32) int32) (start time.Time, requested int32, answer scaleclient.Answer) {
	for answer.Code = http.StatusConflict; answer.Code == http.StatusConflict; {
		read := target.Get(r.Context())
		r.check(read.Err)
		read.Spec.Replicas, start = next(read.Spec.Replicas), time.Now()
		requested, answer = read.Spec.Replicas, target.Put(r.Context(), &read.Scale)
	}
	return start, requested, answer
}

// onward never returns to the count before, which Plimsoll would take for another manager's doing.
func onward(current int32) int32 { return 3 + (current-2)%5 }

func (r *rig) change(target scaleclient.Target) probe {
	return func() time.Duration {
		start, requested, answer := r.put(target, onward)
		if answer.Err != nil || answer.Spec.Replicas != requested {
			r.Fatalf("asked for %d, got %d: %v", requested, answer.Spec.Replicas, answer.Err)
		}
		return time.Since(start)
	}
}

func (r *rig) refusal(target scaleclient.Target) probe {
	return func() time.Duration {
		start, _, answer := r.put(target, func(int32) int32 { return 1 })
		if answer.Code != http.StatusUnprocessableEntity && answer.Spec.Replicas != 3 {
			r.Fatalf("asked for 1, got %d: %v", answer.Spec.Replicas, answer.Err)
		}
		return time.Since(start)
	}
}

// firstRefusal asks a group that is at its limit of 3 for a count that nobody has asked for before.
func (r *rig) firstRefusal(target scaleclient.Target) probe {
	last := int32(3)
	return func() time.Duration {
		start, requested, answer := r.put(target, func(int32) int32 { last++; return last })
		if answer.Err != nil || answer.Spec.Replicas != 3 {
			r.Fatalf("asked for %d, got %d: %v", requested, answer.Spec.Replicas, answer.Err)
		}
		return time.Since(start)
	}
}

// overlappingRole names one of n roles that share a group.
func overlappingRole(n, i int) string { return fmt.Sprint("overlapping-", n, "-", i) }

// afterReading adds to a probe the least that shows n overlapping roles to be unchanged: a read of
// the metadata of each, all at once. Plimsoll takes no part in the reads.
func (r *rig) afterReading(n int, then probe) probe {
	roles := metadata.NewForConfigOrDie(r.cluster.User("person")).Resource(plimsoll.GroupVersion.WithResource("scalingroles")).Namespace(registered)
	return func() time.Duration {
		var reads errgroup.Group
		start := time.Now()
		for i := range n {
			reads.Go(func() error {
				_, err := roles.Get(r.Context(), overlappingRole(max(n, 3), i), metav1.GetOptions{})
				return err
			})
		}
		r.check(reads.Wait())
		read := time.Since(start)
		return read + then()
	}
}

// arrival times a change until a watch on the StatefulSet shows it.
func (r *rig) arrival(target scaleclient.Target, namespace string) probe {
	stream, err := r.cluster.Kube.AppsV1().StatefulSets(namespace).Watch(r.Context(), metav1.ListOptions{FieldSelector: "metadata.name=one"})
	r.check(err)
	r.Cleanup(stream.Stop)
	<-stream.ResultChan()
	return func() time.Duration {
		seen := make(chan time.Time, 1)
		var held int32
		go func() {
			if sts, ok := (<-stream.ResultChan()).Object.(*appsv1.StatefulSet); ok {
				held = *sts.Spec.Replicas
			}
			seen <- time.Now()
		}()
		start, requested, answer := r.put(target, onward)
		r.check(answer.Err)
		end := <-seen
		if held != requested {
			r.Fatalf("asked for %d, but the workload holds %d", requested, held)
		}
		return end.Sub(start)
	}
}

func ratio(measure string, ours, theirs, target float64, other string) {
	report(measure, ours/theirs, target, "x", fmt.Sprintf("%.2f ms against %.2f ms for %s", ours, theirs, other))
}

// BenchmarkLatency measures two sizes of workload. kube-apiserver is slower with a large one
// whoever writes it, so a small one is the harder case for a ratio.
func BenchmarkLatency(b *testing.B) {
	b.Run("small", func(b *testing.B) { latency(b, smallStatefulSet) })
	b.Run("real", func(b *testing.B) { latency(b, statefulSet) })
}

func smallStatefulSet(namespace, name, role string) *appsv1.StatefulSet {
	sts := statefulSet(namespace, name, role)
	sts.Spec.Template.Spec = corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "product"}}}
	return sts
}

func latency(b *testing.B, workload func(namespace, name, role string) *appsv1.StatefulSet) {
	r, ctx := start(b), b.Context()
	for _, namespace := range []string{plain, validated, mutated, copied, registered} {
		r.check(r.admin.Create(ctx, workload(namespace, "one", "one")))
	}
	// Each probe has a role to itself, or it would find the ledger just written by another.
	for role, groups := range map[string]int{"person": 1, "guarded": 1, "full": 1, "shared-3": 1, "shared-20": 1, "three": 3, "guarded-three": 3, "unregistered": 1} {
		for i := range groups {
			r.check(r.admin.Create(ctx, workload(registered, fmt.Sprint(role, "-", i), role)))
		}
	}
	for _, name := range []string{"one", "person", "guarded", "three", "guarded-three"} {
		r.check(r.admin.Create(ctx, scalingRole(registered, name)))
	}
	full := scalingRole(registered, "full")
	full.Spec.HardLimit = new(int32(3))
	r.check(r.admin.Create(ctx, full))
	for _, n := range []int{3, 20} {
		for i := range n {
			overlapping := scalingRole(registered, fmt.Sprint("shared-", n))
			overlapping.Name = overlappingRole(n, i)
			r.check(r.admin.Create(ctx, overlapping))
		}
	}
	r.installAlternatives()
	r.settle()
	direct := func(namespace string) scaleclient.Target { return r.hpa.StatefulSet(namespace, "one") }
	scaler, crd := r.hpa.Scaler(registered, "one"), r.hpa.Of("test.plimsoll.io/v1", "copies", copied, "one")
	guarded := func(name string) probe { return r.change(r.person.StatefulSet(registered, name)) }

	r.compare("plain", r.get(direct(plain)),
		row{"an autoscaler's GET", r.get(scaler), 1.15},
		row{"a person's GET", r.get(r.person.Scaler(registered, "person-0")), 2.5})
	r.compare("plain", r.change(direct(plain)),
		row{"an autoscaler's change", r.change(scaler), 1.9},
		row{"the same, in a role of three groups", r.change(r.hpa.Scaler(registered, "three-0")), 2.7},
		row{"a person's change", r.change(r.person.Scaler(registered, "person-0")), 3},
		row{"a guarded direct write", guarded("guarded-0"), 2},
		row{"its floor: a role read, and a write", r.afterReading(1, guarded("unregistered-0")), noTarget},
		row{"a guarded direct write, of three groups", guarded("guarded-three-0"), 3.5},
		row{"a guarded direct write, under three roles", guarded("shared-3-0"), 2.5},
		row{"its floor: 3 roles read, and a write", r.afterReading(3, guarded("unregistered-0")), noTarget},
		row{"a change under a validating policy", r.change(direct(validated)), noTarget},
		row{"a change under a mutating policy", r.change(direct(mutated)), noTarget})
	r.profileOf("change", r.change(scaler))
	r.profileOf("three", r.change(r.hpa.Scaler(registered, "three-0")))
	r.profileOf("guarded", guarded("guarded-0"))
	// This one keeps the controllers busy with 20 statuses, which would slow the other rows.
	r.compare("plain", r.change(direct(plain)), row{"a guarded direct write, under 20 roles", guarded("shared-20-0"), 5},
		row{"its floor: 20 roles read, and a write", r.afterReading(20, guarded("unregistered-0")), noTarget})
	r.settle()

	r.compare("a validating policy", r.refusal(direct(validated)), row{"a repeated refusal", r.refusal(scaler), 0.8},
		row{"its floor: an autoscaler's GET", r.get(scaler), noTarget})
	r.settle()
	all := append([]string{"GET", "LIST"}, writes...)
	before := r.calls(all...)
	for range *rounds {
		r.refusal(scaler)()
	}
	report(fmt.Sprintf("calls to kube-apiserver in %d more", *rounds), r.calls(all...)-before, 0, "", "")

	m := medians(r.arrival(crd, copied), r.arrival(scaler, registered))
	ratio("from request until the workload holds the count", m[1], m[0], 1, "the CRD and its controller")

	// This comes last, since its Events are still being written when it ends.
	r.compare("plain", r.change(direct(plain)), row{"a first refusal", r.firstRefusal(r.hpa.Scaler(registered, "full-0")), 2})
}

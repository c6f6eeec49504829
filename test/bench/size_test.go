//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

func name(i int) string { return fmt.Sprint("group-", i) }

// populate makes a namespace of n StatefulSets. One namespace for all is the hard case for an index.
func (r *rig) populate(namespace string, n int) {
	r.namespace(namespace)
	r.each(n, func(ctx context.Context, i int) error {
		return r.admin.Create(ctx, statefulSet(namespace, name(i), name(i)))
	})
	r.settle()
}

// register gives each StatefulSet a role, and returns the seconds until all are Ready.
func (r *rig) register(namespace string, n int) float64 {
	return r.createRoles(namespace, n, func(i int) *plimsoll.ScalingRole { return scalingRole(namespace, name(i)) })
}

func (r *rig) createRoles(namespace string, n int, role func(i int) *plimsoll.ScalingRole) (seconds float64) {
	return r.awaitReady(namespace, n, func() {
		r.each(n, func(ctx context.Context, i int) error { return r.admin.Create(ctx, role(i)) })
	})
}

// awaitReady does something, and returns the seconds until n roles are Ready in a namespace, or without one in any.
func (r *rig) awaitReady(namespace string, n int, do func()) (seconds float64) {
	watcher, err := client.NewWithWatch(r.cluster.Admin, client.Options{})
	r.check(err)
	start, done := time.Now(), make(chan error, 1)
	go func() {
		// kube-apiserver ends a watch that falls behind, and the next one begins with what there is.
		ready := sets.New[string]()
		for len(ready) < n {
			stream, err := watcher.Watch(r.Context(), &plimsoll.ScalingRoleList{}, client.InNamespace(namespace))
			if err != nil {
				done <- err
				return
			}
			for event := range stream.ResultChan() {
				if role, ok := event.Object.(*plimsoll.ScalingRole); ok && meta.IsStatusConditionTrue(role.Status.Conditions, plimsoll.ConditionReady) {
					if ready.Insert(role.Namespace + "/" + role.Name); len(ready) == n {
						break
					}
				}
			}
			stream.Stop()
		}
		done <- nil
	}()
	do()
	r.check(<-done)
	took := time.Since(start).Seconds()
	r.settle()
	return took
}

// memory is the resident size of the larger replica, in MiB, as it is: no collection is forced.
func (r *rig) memory() (most float64) {
	for _, replica := range r.cluster.Replicas {
		n, err := replica.Metric(r.Context(), "process_resident_memory_bytes", nil)
		r.check(err)
		most = max(most, n/(1<<20))
	}
	return most
}

// peakMemory is the most that either replica has had resident since it started, in MiB.
func (r *rig) peakMemory() float64 {
	peak, _ := r.peak()
	return peak
}

// reportPeak also says how much of that is the program's file, which the kernel maps, shares and can take back.
func (r *rig) reportPeak(measure string, target float64) {
	peak, file := r.peak()
	report(measure, peak, target, "MiB", fmt.Sprintf("of which %.0f is the program's file", file))
}

func (r *rig) peak() (most, file float64) {
	for _, replica := range r.cluster.Replicas {
		process, err := procfs.NewProc(replica.PID())
		r.check(err)
		status, err := process.NewStatus()
		r.check(err)
		if peak := float64(status.VmHWM) / (1 << 20); peak > most {
			most, file = peak, float64(status.RssFile)/(1<<20)
		}
	}
	return most, file
}

// relative gives the latency of a GET and of a change, each over that of plain /scale. Figures
// from different moments can be compared only that way.
func (r *rig) relative() (get, change float64) {
	direct, scaler := r.hpa.StatefulSet(plain, "one"), r.hpa.Scaler("hundred", name(0))
	gets, changes := medians(r.get(direct), r.get(scaler)), medians(r.change(direct), r.change(scaler))
	return gets[1] / gets[0], changes[1] / changes[0]
}

// everyProduct gives the chart values that switch the catalogue on, but for the general entries, which leave no workload unregistered.
func everyProduct(b *testing.B) string {
	files, err := filepath.Glob(filepath.Join(cluster.Root(), "artifacts", "chart", "catalogue", "*.yaml"))
	if len(files) == 0 {
		b.Fatal("the catalogue was not found:", err)
	}
	values := "products:\n"
	for _, file := range files {
		if entry := strings.TrimSuffix(filepath.Base(file), ".yaml"); !strings.HasPrefix(entry, "any-") {
			values += "  " + entry + ": {}\n"
		}
	}
	return values
}

func BenchmarkSize(b *testing.B) {
	r, sample := start(b, everyProduct(b)), statefulSet(plain, "one", "one")
	r.check(r.admin.Create(b.Context(), sample))
	stored, err := json.Marshal(sample)
	r.check(err)
	fmt.Printf("Each StatefulSet is %d KiB of JSON.\n", len(stored)>>10)

	r.reportPeak("peak memory with no role", noTarget)
	r.populate("hundred", 100)
	r.register("hundred", 100)
	get100, change100 := r.relative()

	r.populate("thousand", 1000)
	thousand := r.register("thousand", 1000)
	small := r.memory()
	r.reportPeak("peak memory at 1,100 Scalers", 100)
	r.profile("small", "heap?gc=1")

	r.populate("myriad", 10_000)
	report("10,000 unregistered workloads more", r.memory()-small, 60, "MiB", "")
	r.profile("unregistered", "heap?gc=1")

	myriad := r.register("myriad", 10_000)
	report("registering 10,000 roles, against 1,000", myriad/thousand, 12, "x", fmt.Sprintf("%.0f s against %.1f s", myriad, thousand))
	r.reportPeak("peak memory at 11,100 Scalers", 280)
	r.profile("large", "heap?gc=1")

	before := r.calls(writes...)
	r.check(r.cluster.Roll(b.Context()))
	time.Sleep(30 * time.Second)
	report("writes in a restart and 30 s at rest", r.calls(writes...)-before, 0, "", "")
	r.reportPeak("the same, of replicas that start with them", 280)

	get, change := r.relative()
	report("GET at 11,100 Scalers, against 100", get/get100, 1.2, "x", fmt.Sprintf("%.2f against %.2f times plain", get, get100))
	report("a change at 11,100 Scalers, against 100", change/change100, 1.2, "x", fmt.Sprintf("%.2f against %.2f times plain", change, change100))
}

//go:build soak

package soak

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// watched is what a client saw that watches Scalers as an informer does.
type watched struct {
	mu sync.Mutex
	// Each stretch is the revision of a list, followed by those of the events after it. A new
	// one begins only at a 410, which kube-apiserver gives once a restart has emptied its cache.
	stretches [][]int64
	resumed   int
	stop      func()
}

func revision(resourceVersion string) int64 {
	n, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return n
}

func (r *run) watchScalers() {
	c, err := client.NewWithWatch(r.cluster.User("editor"), client.Options{Mapper: r.admin.RESTMapper()})
	r.check(err)
	ctx, cancel := context.WithCancel(r.Context())
	var watching sync.WaitGroup
	w := &watched{stop: func() { cancel(); watching.Wait() }}
	r.watched = w
	watching.Go(func() {
		for from := ""; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			var list autoscaling.ScalerList
			if from != "" {
				from = w.follow(ctx, c, from)
			} else if c.List(ctx, &list) == nil {
				from = list.ResourceVersion
				w.mu.Lock()
				w.stretches = append(w.stretches, []int64{revision(from)})
				w.mu.Unlock()
			}
		}
	})
}

// follow watches until the stream breaks, and returns where to resume, or "" to list again.
func (w *watched) follow(ctx context.Context, c client.WithWatch, from string) string {
	stream, err := c.Watch(ctx, &autoscaling.ScalerList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: from, AllowWatchBookmarks: true}})
	if err == nil {
		defer stream.Stop()
		first := true
		for event := range stream.ResultChan() {
			scaler, ok := event.Object.(*autoscaling.Scaler)
			if !ok {
				err = apierrors.FromObject(event.Object)
				break
			}
			if from = scaler.ResourceVersion; event.Type != watch.Bookmark {
				w.mu.Lock()
				stretch := &w.stretches[len(w.stretches)-1]
				if first && len(*stretch) > 1 {
					w.resumed++
				}
				*stretch, first = append(*stretch, revision(from)), false
				w.mu.Unlock()
			}
		}
	}
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return ""
	}
	return from
}

// awaitWatch requires the last stretch to reach the end.
func (r *run) awaitWatch() {
	w := r.watched
	r.check(persist(r.Context(), func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		last := w.stretches[len(w.stretches)-1]
		if missed := r.truth.recordsBetween(slices.Max(last), math.MaxInt64-1); len(missed) > 0 {
			return fmt.Errorf("the watch is %d changes behind", len(missed))
		}
		return nil
	}))
}

// endWatch requires each stretch to be exactly what etcd stored.
func (r *run) endWatch() {
	w := r.watched
	w.stop()
	_, err := r.truth.catchUp(r.Context())
	r.check(err)
	for _, stretch := range w.stretches {
		if stored := r.truth.recordsBetween(stretch[0], slices.Max(stretch)); !slices.Equal(stored, stretch[1:]) {
			r.Errorf("after revision %d etcd has %v, but the watch gave %v", stretch[0], stored, stretch[1:])
		}
	}
	r.Logf("a watch on Scalers resumed %d times, and listed %d times", w.resumed, len(w.stretches))
}

package kinds

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// MaxCatchUp is the most time that a cache gets for what it has missed.
const MaxCatchUp = time.Second

// Gap knows when an informer's cache may be far behind: while it has no watch, and for a moment
// after. Its zero value is ready for use.
type Gap struct {
	mu sync.Mutex
	// broken is since when there has been no watch, and is zero while there is one.
	broken, behind time.Time
}

// Closed reports whether nothing is known to hold the cache back.
func (g *Gap) Closed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.broken.IsZero() && !time.Now().Before(g.behind)
}

// CatchUpTime is when a cache that has heard nothing for a while should be current again. It gets as
// long as the silence has lasted, so a watch that has only timed out costs next to nothing.
func CatchUpTime(silentSince time.Time) time.Time {
	return time.Now().Add(min(time.Since(silentSince), MaxCatchUp))
}

// Follow wraps the source of a new informer.
//
// It also has the informer list again once kube-apiserver was out of reach. etcd may have been restored
// from a snapshot meanwhile, and a watch from a version that is yet to come would never show that.
func (g *Gap) Follow(source toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.broken = time.Now()
	var mustList atomic.Bool
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			mustList.Store(err != nil)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			lists := ptr.Deref(options.SendInitialEvents, false)
			if lists && mustList.Load() {
				options.ResourceVersion = ""
			} else if mustList.Load() {
				return nil, apierrors.NewResourceExpired("the watch has been broken")
			}
			stream, err := source.WatchWithContext(ctx, options)
			if err != nil {
				mustList.CompareAndSwap(false, !apierrors.IsTooManyRequests(err))
				return nil, err
			}
			mustList.Store(false)
			w := &followed{Interface: stream, gap: g}
			if !lists {
				w.open()
				return w, nil
			}
			// This watch begins with a list, which ends at its first bookmark.
			w.Interface = watch.Filter(stream, func(event watch.Event) (watch.Event, bool) {
				if event.Type == watch.Bookmark {
					w.open()
				}
				return event, true
			})
			return w, nil
		},
	}
}

// followed is one watch of an informer, which stops it however it has ended.
type followed struct {
	watch.Interface
	gap     *Gap
	stopped bool
}

func (w *followed) open() {
	g := w.gap
	g.mu.Lock()
	defer g.mu.Unlock()
	if w.stopped || g.broken.IsZero() {
		return
	}
	if until := CatchUpTime(g.broken); until.After(g.behind) {
		g.behind = until
	}
	g.broken = time.Time{}
}

func (w *followed) Stop() {
	w.Interface.Stop()
	w.gap.mu.Lock()
	defer w.gap.mu.Unlock()
	if !w.stopped && w.gap.broken.IsZero() {
		w.gap.broken = time.Now()
	}
	w.stopped = true
}

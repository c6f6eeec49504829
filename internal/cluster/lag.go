package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// A process that has missed its beats for longer than maxSilence has been paused.
const (
	beat       = 200 * time.Millisecond
	maxSilence = 500 * time.Millisecond
)

// Lag knows when the caches that every request needs may be far behind: while one of their watches is
// broken, after the process has been paused, and for a moment after both. Its zero value is ready for use.
type Lag struct {
	mu            sync.Mutex
	gaps          []*kinds.Gap
	alive, behind time.Time
}

// Current reports whether nothing is known to hold those caches back.
func (l *Lag) Current() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.alive) <= maxSilence && !time.Now().Before(l.behind) &&
		!slices.ContainsFunc(l.gaps, func(gap *kinds.Gap) bool { return !gap.Closed() })
}

// notePauses runs until ctx ends.
func (l *Lag) notePauses(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(beat) {
		l.mu.Lock()
		if !l.alive.IsZero() && time.Since(l.alive) > maxSilence {
			l.behind = kinds.CatchUpTime(l.alive)
		}
		l.alive = time.Now()
		l.mu.Unlock()
	}
}

// NewInformer is for the manager's cache.
func (l *Lag) NewInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	return toolscache.NewSharedIndexInformer(l.follow(source, kind), kind, resync, indexers)
}

func (l *Lag) follow(source toolscache.ListerWatcher, kind runtime.Object) *toolscache.ListWatch {
	gap := &kinds.Gap{}
	switch kind.(type) {
	case *plimsoll.ScalingRole, *plimsoll.ScalingRoleTemplate, *corev1.Namespace, *ledger.Ledger, *records.ScalerRecord,
		*registration.MutatingWebhookConfiguration, *registration.ValidatingWebhookConfiguration:
		l.mu.Lock()
		defer l.mu.Unlock()
		l.gaps = append(l.gaps, gap)
	}
	return gap.Follow(toolscache.ToListerWatcherWithContext(source))
}

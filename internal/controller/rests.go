package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
)

const (
	// After it has written for a key, a controller rests for restFactor times as long as that took,
	// within these limits. kube-apiserver then spends little on the status of a role that is large, or
	// whose counts never stand still.
	restFactor       = 10
	minRest, maxRest = time.Second, 10 * time.Second
)

// rests holds routine changes back while their key rests.
type rests struct {
	clock clock.Clock
	until *cache.Expiring
}

func newRests(clock clock.Clock) rests { return rests{clock, cache.NewExpiringWithClock(clock)} }

// begin is for a reconcile that started at some time, and has written. It returns how long the key rests.
func (r rests) begin(key types.NamespacedName, start time.Time) time.Duration {
	rest := min(max(restFactor*r.clock.Since(start), minRest), maxRest)
	r.until.Set(key, r.clock.Now().Add(rest), rest)
	return rest
}

// delay is how long a change to a key is gathered with others.
func (r rests) delay(key types.NamespacedName, change cluster.Change) time.Duration {
	if until, resting := r.until.Get(key); resting && change.Routine {
		return max(until.(time.Time).Sub(r.clock.Now()), change.Delay())
	}
	return change.Delay()
}

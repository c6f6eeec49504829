package controller

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
)

const (
	probePeriod = 1500 * time.Millisecond
	// probeTimeout is for kube-apiserver, which gives the guard a second.
	probeTimeout = 3 * time.Second
	// The guard counts as unreachable once every probe has failed for probePatience. They are then probeRetry apart.
	probePatience, probeRetry = 2 * time.Second, 100 * time.Millisecond
)

// probe finds out whether kube-apiserver can call the guard, which a certificate, a NetworkPolicy or an edit of the Service
// may prevent. It makes a dry run of a write that the chart sends to the guard, with a webhook that fails closed.
type probe struct {
	objects  *inventory.Inventory
	webhooks interface {
		installation
		Reread(context.Context) error
	}
	client interface {
		Create(context.Context, client.Object, ...client.CreateOption) error
	}
	changes   interface{ Publish(cluster.Change) }
	clock     clock.Clock
	namespace string

	first   sync.Once
	failing time.Time
	failure atomic.Pointer[string]
}

// unreachable says why kube-apiserver cannot call the guard, or gives "".
func (c *probe) unreachable() string {
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return ""
}

func (c *probe) Enqueue(_ cluster.Change, after func(struct{}, time.Duration)) {
	c.first.Do(func() { after(struct{}{}, 0) })
}

func (c *probe) Reconcile(ctx context.Context, _ struct{}) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// After a restart of kube-apiserver, a watch may take half a minute to come back.
	if _, current := c.webhooks.Installed(); !current {
		_ = c.webhooks.Reread(ctx)
	}
	if installed, _ := c.webhooks.Installed(); installed.Validating == nil {
		return probePeriod, nil
	}
	start := c.clock.Now()
	err := c.client.Create(ctx, &ledger.Ledger{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: webhooks.ProbeWebhook}}, client.DryRunAll)
	// kube-apiserver gives a failed call no reason of its own. Any other error says nothing of the guard.
	if err == nil || !strings.Contains(err.Error(), `failed calling webhook "`+webhooks.ProbeWebhook) {
		if c.failing = (time.Time{}); err == nil && c.failure.Swap(nil) != nil {
			c.publish()
		}
		return probePeriod, nil
	}
	if c.failing.IsZero() {
		c.failing = start
	}
	if c.clock.Since(c.failing) < probePatience {
		return probeRetry, nil
	}
	// The first cause stays, since the next may differ in no more than a port.
	if c.failure.CompareAndSwap(nil, new(text.Truncate(text.Line(webhooks.Redact(err.Error())), 500))) {
		c.publish()
	}
	return probePeriod, nil
}

func (c *probe) publish() {
	var change cluster.Change
	for _, role := range c.objects.AllRoles() {
		change.Guarded = append(change.Guarded, client.ObjectKeyFromObject(role))
	}
	change.Routine = true
	c.changes.Publish(change)
}
